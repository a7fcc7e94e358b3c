// Times the logitgate sampler beside llama.cpp's grammar sampler, replaying one valid text through both.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sampler.h"

enum { MAX_TOKENS = 4096, ROUNDS = 20 };

// The mean time in microseconds to mask the candidates and accept a token. `all` offers every token, as a sampler
// chain does; otherwise only the sampled token is offered, as the server does first.
static double step_time(struct llama_sampler *sampler, int32_t size, const llama_token *tokens, int32_t count, bool all) {
    llama_token_data *data = malloc(size * sizeof *data);
    GGML_ASSERT(data);
    int64_t elapsed = 0;
    for (int round = 0; round < ROUNDS; round++) {
        llama_sampler_reset(sampler);
        for (int32_t step = 0; step < count; step++) {
            const llama_token token = tokens[step];
            for (llama_token id = all ? 0 : token; id < (all ? size : token + 1); id++) {
                data[id] = (llama_token_data){id, 0, 0};
            }
            llama_token_data_array candidates = {all ? data : data + token, all ? size : 1, -1, false};
            elapsed -= ggml_time_us();
            llama_sampler_apply(sampler, &candidates);
            GGML_ASSERT(isfinite(data[token].logit) && "the text must be valid for both grammars");
            llama_sampler_accept(sampler, token);
            elapsed += ggml_time_us();
        }
    }
    free(data);
    return (double)elapsed / ROUNDS / count;
}

int main(int argc, char **argv) {
    if (argc != 5) return fputs("usage: llama-compare MODEL.gguf SCHEMA_JSON GBNF TEXT\n", stderr), 2;
    ggml_backend_load_all();
    struct llama_model_params params = llama_model_default_params();
    params.vocab_only = true;
    struct llama_model *model = llama_model_load_from_file(argv[1], params);
    if (!model) return 1;
    const struct llama_vocab *vocab = llama_model_get_vocab(model);

    LogitgateCompiler *compiler;
    LogitgateGrammar *grammar;
    LogitgateMatcher *matcher;
    if (logitgate_llama_compiler(vocab, &compiler) || logitgate_compile_json_schema(compiler, argv[2], NULL, &grammar) ||
        logitgate_matcher_new(grammar, NULL, &matcher)) {
        return fprintf(stderr, "error: %s\n", logitgate_last_error()), 1;
    }
    struct llama_sampler *samplers[] = {logitgate_llama_sampler(vocab, matcher),
                                        llama_sampler_init_grammar(vocab, argv[3], "root")};
    static llama_token tokens[MAX_TOKENS];
    const int32_t count = llama_tokenize(vocab, argv[4], strlen(argv[4]), tokens, MAX_TOKENS, false, false);
    if (!samplers[1] || count <= 0) return fputs("error: bad GBNF or text\n", stderr), 1;

    const int32_t size = llama_vocab_n_tokens(vocab);
    for (int index = 0; index < 2; index++) {
        struct llama_sampler *sampler = samplers[index];
        const double all = step_time(sampler, size, tokens, count, true);
        const double one = step_time(sampler, size, tokens, count, false);
        printf("%-10s all %d tokens: %9.1f us   one token: %6.2f us\n", llama_sampler_name(sampler), size, all, one);
        llama_sampler_free(sampler);
    }
    logitgate_grammar_free(grammar);
    logitgate_compiler_free(compiler);
    llama_model_free(model);
    return 0;
}
