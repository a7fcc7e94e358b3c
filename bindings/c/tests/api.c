// Exercises every function of the C API. `make test` runs it under valgrind.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "logitgate.h"

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, logitgate_last_error()), exit(1)))
#define OK(call) CHECK((call) == LOGITGATE_STATUS_OK)
#define FAILS(call, status, text) CHECK((call) == LOGITGATE_STATUS_##status && strstr(logitgate_last_error(), text))

// Token `b` is byte `b`, and one special token follows.
enum { EOS = 256, SIZE = 257, WORDS = (SIZE + 31) / 32 };

static const char *const SCHEMA =
    "{\"type\": \"object\", \"properties\": {\"n\": {\"type\": \"integer\", \"maximum\": 12, \"tpyo\": 1}},"
    " \"required\": [\"n\"], \"additionalProperties\": false}";

static LogitgateCompiler *new_compiler(const LogitgateLimits *limits) {
    char bytes[256];
    LogitgateToken tokens[SIZE];
    for (int byte = 0; byte < 256; byte++) {
        bytes[byte] = (char)byte;
        tokens[byte] = (LogitgateToken){&bytes[byte], 1, false};
    }
    tokens[EOS] = (LogitgateToken){"<end>", 5, true};
    const LogitgateVocabularyOptions options = {.eos_token_ids = &(uint32_t){EOS}, .eos_token_count = 1};

    LogitgateVocabulary *vocabulary;
    LogitgateCompiler *compiler;
    FAILS(logitgate_vocabulary_from_tokens(tokens, SIZE, NULL, &vocabulary), BAD_VOCABULARY, "EOS");
    OK(logitgate_vocabulary_from_tokens(tokens, SIZE, &options, &vocabulary));
    CHECK(logitgate_vocabulary_size(vocabulary) == SIZE);
    OK(logitgate_compiler_new(vocabulary, limits, &compiler));
    logitgate_vocabulary_free(vocabulary);
    return compiler;
}

static bool accept(LogitgateMatcher *matcher, uint32_t token) {
    bool accepted;
    OK(logitgate_matcher_accept_token(matcher, token, &accepted));
    return accepted;
}

static bool accept_text(LogitgateMatcher *matcher, const char *text) {
    while (*text && accept(matcher, (unsigned char)*text)) text++;
    return !*text;
}

// Checks that a grammar writes one text and not another, then frees it.
static void expect(LogitgateGrammar *grammar, const char *valid, const char *invalid) {
    LogitgateMatcher *matcher;
    OK(logitgate_matcher_new(grammar, NULL, &matcher));
    logitgate_grammar_free(grammar);
    CHECK(accept_text(matcher, valid) && accept(matcher, EOS));
    OK(logitgate_matcher_reset(matcher));
    CHECK(!(accept_text(matcher, invalid) && accept(matcher, EOS)));
    logitgate_matcher_free(matcher);
}

static void test_constraints(const LogitgateCompiler *compiler) {
    LogitgateGrammar *grammar;
    OK(logitgate_compile_json_object(compiler, "{\"whitespace\": \"compact\"}", &grammar));
    expect(grammar, "{\"a\":[1]}", "{\"a\": [1]}");
    OK(logitgate_compile_regex(compiler, "a+b", &grammar));
    expect(grammar, "aab", "aa");
    OK(logitgate_compile_choice(compiler, (const char *[]){"yes", "no"}, 2, &grammar));
    expect(grammar, "no", "yo");
    const char *tag = "{\"type\": \"structural_tag\", \"format\": {\"type\": \"tag\", \"begin\": \"<a>\", \"end\": \"</a>\","
                      " \"content\": {\"type\": \"json_schema\", \"json_schema\": {\"type\": \"null\"}}}}";
    OK(logitgate_compile_structural_tag(compiler, tag, NULL, &grammar));
    expect(grammar, "<a>null</a>", "<a>1</a>");
}

static void test_matcher(const LogitgateGrammar *grammar) {
    LogitgateMatcher *matcher, *fork;
    uint32_t mask[WORDS], forced[2];
    size_t count;
    bool allowed;
    OK(logitgate_matcher_new(grammar, NULL, &matcher));
    OK(logitgate_matcher_forced_tokens(matcher, forced, 2, &count));
    CHECK(count == 2 && forced[0] == '{' && forced[1] == '"');
    CHECK(accept_text(matcher, "{\"n\":1") && !logitgate_matcher_is_accepting(matcher));

    OK(logitgate_matcher_fill_bitmask(matcher, mask, WORDS));
    float logits[SIZE] = {0};
    uint16_t halves[SIZE] = {0}, brain_floats[SIZE] = {0};
    OK(logitgate_apply_bitmask_f32(logits, SIZE, mask, WORDS));
    OK(logitgate_apply_bitmask_f16(halves, SIZE, mask, WORDS));
    OK(logitgate_apply_bitmask_bf16(brain_floats, SIZE, mask, WORDS));
    for (uint32_t token = 0; token < SIZE; token++) {
        OK(logitgate_matcher_allows_token(matcher, token, &allowed));
        CHECK(allowed == (token == '}' || (token >= '0' && token <= '2')));
        CHECK(logits[token] == (allowed ? 0 : -INFINITY));
        CHECK(halves[token] == (allowed ? 0 : 0xFC00) && brain_floats[token] == (allowed ? 0 : 0xFF80));
    }
    OK(logitgate_matcher_validate_tokens(matcher, (uint32_t[]){'2', '}', '}'}, 3, &count));
    CHECK(count == 2);

    OK(logitgate_matcher_fork(matcher, &fork));
    CHECK(accept(fork, '}') && logitgate_matcher_is_accepting(fork) && accept(fork, EOS));
    CHECK(logitgate_matcher_is_terminated(fork) && !logitgate_matcher_is_terminated(matcher));
    FAILS(logitgate_matcher_accept_token(fork, '}', &allowed), BAD_MATCHER_CALL, "");
    OK(logitgate_matcher_rollback(fork, 2));
    CHECK(accept_text(fork, "2}"));

    FAILS(logitgate_matcher_rollback(matcher, 99), BAD_MATCHER_CALL, "99");
    FAILS(logitgate_matcher_accept_token(matcher, SIZE, &allowed), BAD_MATCHER_CALL, "257");
    FAILS(logitgate_matcher_fill_bitmask(matcher, mask, WORDS - 1), BAD_MATCHER_CALL, "");
    FAILS(logitgate_matcher_fill_bitmask(matcher, NULL, WORDS), BAD_ARGUMENT, "mask");
    FAILS(logitgate_matcher_accept_token(matcher, '}', NULL), BAD_ARGUMENT, "result");
    CHECK(accept(matcher, '}'));
    logitgate_matcher_free(fork);
    logitgate_matcher_free(matcher);
}

static void test_budget(const LogitgateGrammar *grammar) {
    LogitgateMatcher *matcher;
    uint32_t mask[WORDS];
    FAILS(logitgate_matcher_new(grammar, &(LogitgateMatcherOptions){.max_tokens = 3}, &matcher), BUDGET_TOO_SMALL, "");
    OK(logitgate_matcher_new(grammar, &(LogitgateMatcherOptions){.max_tokens = 12}, &matcher));
    CHECK(accept_text(matcher, "{\"n\":-1000"));
    OK(logitgate_matcher_fill_bitmask(matcher, mask, WORDS));
    bool narrowed;
    OK(logitgate_matcher_budget_narrowed(matcher, &narrowed));
    CHECK(narrowed && !accept(matcher, '0') && accept(matcher, '}'));
    logitgate_matcher_free(matcher);
}

static void test_files(const LogitgateCompiler *compiler, const LogitgateGrammar *grammar, const char *path) {
    LogitgateGrammar *loaded;
    LogitgateVocabulary *vocabulary;
    OK(logitgate_grammar_save(grammar, path));
    OK(logitgate_compiler_load(compiler, path, &loaded));
    expect(loaded, "{\"n\":12}", "{\"n\":13}");

    FILE *file = fopen(path, "w");
    CHECK(file && fputs("YQ== 0\n", file) >= 0 && fclose(file) == 0);
    FAILS(logitgate_compiler_load(compiler, path, &loaded), BAD_FILE, "");
    const LogitgateVocabularyOptions options = {.eos_token_ids = &(uint32_t){1}, .eos_token_count = 1, .size = 8};
    OK(logitgate_vocabulary_from_file(path, &options, &vocabulary));
    CHECK(logitgate_vocabulary_size(vocabulary) == 8 && remove(path) == 0);
    logitgate_vocabulary_free(vocabulary);
    FAILS(logitgate_vocabulary_from_file(path, NULL, &vocabulary), BAD_VOCABULARY, path);
}

static void test_refusals(const LogitgateCompiler *compiler) {
    LogitgateGrammar *grammar = NULL;
    FAILS(logitgate_compile_json_schema(compiler, "{\"items\": {\"type\": 1}}", NULL, &grammar), BAD_SCHEMA, "/items");
    FAILS(logitgate_compile_json_schema(compiler, "false", NULL, &grammar), UNSATISFIABLE, "");
    FAILS(logitgate_compile_json_schema(compiler, "\xFF", NULL, &grammar), BAD_ARGUMENT, "UTF-8");
    FAILS(logitgate_compile_json_schema(compiler, "{}", "{\"key_order\": \"no\"}", &grammar), BAD_ARGUMENT, "options");
    FAILS(logitgate_compile_json_schema(compiler, "{}", "{\"stirct\": true}", &grammar), BAD_ARGUMENT, "stirct");
    FAILS(logitgate_compile_json_schema(compiler, NULL, NULL, &grammar), BAD_ARGUMENT, "schema");
    FAILS(logitgate_compile_json_schema(NULL, "{}", NULL, &grammar), BAD_ARGUMENT, "compiler");

    LogitgateCompiler *limited = new_compiler(&(LogitgateLimits){.schema_bytes = 16});
    FAILS(logitgate_compile_json_schema(limited, SCHEMA, NULL, &grammar), LIMIT, "16");
    logitgate_compiler_free(limited);
    CHECK(grammar == NULL);
    logitgate_grammar_free(grammar);
}

int main(int argc, char **argv) {
    if (argc != 2) return fprintf(stderr, "usage: %s SCRATCH_FILE\n", argv[0]), 2;
    LogitgateCompiler *compiler = new_compiler(NULL);
    LogitgateGrammar *grammar;
    const char *report;
    OK(logitgate_compile_json_schema(compiler, SCHEMA, "{\"whitespace\": \"compact\"}", &grammar));
    OK(logitgate_grammar_report(grammar, &report));
    CHECK(strstr(report, "tpyo"));

    test_constraints(compiler);
    test_refusals(compiler);
    test_files(compiler, grammar, argv[1]);
    logitgate_compiler_free(compiler);
    test_matcher(grammar);
    test_budget(grammar);
    logitgate_grammar_free(grammar);
    puts("ok");
    return 0;
}
