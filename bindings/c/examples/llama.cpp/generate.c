// Answers a prompt with JSON that is valid for a schema, using a GGUF model.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sampler.h"

enum { MAX_TOKENS = 256, MAX_PROMPT = 4096 };

static void require(bool condition, const char *message) {
    if (condition) return;
    fprintf(stderr, "error: %s\n", message);
    exit(1);
}

static void check(LogitgateStatus status) {
    require(status == LOGITGATE_STATUS_OK, logitgate_last_error());
}

static void log_errors(enum ggml_log_level level, const char *text, void *unused) {
    (void)unused;
    if (level == GGML_LOG_LEVEL_ERROR) fputs(text, stderr);
}

static int32_t tokenize_chat(const struct llama_model *model, const char *prompt, llama_token *tokens) {
    static char text[4 * MAX_PROMPT];
    const llama_chat_message message = {"user", prompt};
    const char *template = llama_model_chat_template(model, NULL);
    const int32_t length = llama_chat_apply_template(template, &message, 1, true, text, sizeof text);
    require(length >= 0, "llama.cpp does not know this model's chat template");
    require(length <= (int32_t)sizeof text, "the prompt is too long");
    const int32_t count = llama_tokenize(llama_model_get_vocab(model), text, length, tokens, MAX_PROMPT, true, true);
    require(count > 0, "the prompt is too long");
    return count;
}

static void print_token(const struct llama_vocab *vocab, llama_token token) {
    char piece[1024];
    const int32_t length = llama_token_to_piece(vocab, token, piece, sizeof piece, 0, false);
    require(length >= 0, "a token is too long");
    fwrite(piece, 1, length, stdout);
    fflush(stdout);
}

int main(int argc, char **argv) {
    require(argc == 4, "usage: llama-generate MODEL.gguf SCHEMA_JSON PROMPT");
    llama_log_set(log_errors, NULL);
    ggml_backend_load_all();
    struct llama_model *model = llama_model_load_from_file(argv[1], llama_model_default_params());
    require(model, "cannot load the model");
    const struct llama_vocab *vocab = llama_model_get_vocab(model);

    LogitgateCompiler *compiler;
    LogitgateGrammar *grammar;
    LogitgateMatcher *matcher;
    check(logitgate_llama_compiler(vocab, &compiler));
    check(logitgate_compile_json_schema(compiler, argv[2], "{\"strict\": true}", &grammar));
    check(logitgate_matcher_new(grammar, &(LogitgateMatcherOptions){.max_tokens = MAX_TOKENS}, &matcher));
    struct llama_sampler *chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
    llama_sampler_chain_add(chain, logitgate_llama_sampler(vocab, matcher));
    llama_sampler_chain_add(chain, llama_sampler_init_greedy());

    static llama_token tokens[MAX_PROMPT];
    int32_t count = tokenize_chat(model, argv[3], tokens);
    struct llama_context_params params = llama_context_default_params();
    params.n_ctx = params.n_batch = count + MAX_TOKENS;
    struct llama_context *context = llama_init_from_model(model, params);
    require(context, "cannot create a context");
    for (;; count = 1) {
        require(llama_decode(context, llama_batch_get_one(tokens, count)) == 0, "decoding failed");
        tokens[0] = llama_sampler_sample(chain, context, -1);
        if (logitgate_matcher_is_terminated(matcher)) break;
        print_token(vocab, tokens[0]);
    }
    putchar('\n');
    bool narrowed;
    check(logitgate_matcher_budget_narrowed(matcher, &narrowed));
    if (narrowed) fputs("the token budget may have shortened this answer\n", stderr);

    llama_sampler_free(chain);
    llama_free(context);
    llama_model_free(model);
    logitgate_grammar_free(grammar);
    logitgate_compiler_free(compiler);
    return 0;
}
