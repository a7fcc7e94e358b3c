#include "sampler.h"

#include <math.h>
#include <stdlib.h>

// Up to this many candidates, testing each one is cheaper than filling a mask.
enum { FEW_CANDIDATES = 4 };

typedef struct {
    const struct llama_vocab *vocab;
    LogitgateMatcher *matcher;
    size_t words;
    uint32_t mask[];
} State;

// A sampler cannot return an error, so llama.cpp's own samplers abort too.
static void must(LogitgateStatus status) {
    if (status != LOGITGATE_STATUS_OK) GGML_ABORT("logitgate: %s", logitgate_last_error());
}

static void *allocate(size_t bytes) {
    void *memory = malloc(bytes + 1);
    GGML_ASSERT(memory);
    return memory;
}

static LogitgateToken read_token(const struct llama_vocab *vocab, llama_token id) {
    const int silent = LLAMA_TOKEN_ATTR_CONTROL | LLAMA_TOKEN_ATTR_UNKNOWN | LLAMA_TOKEN_ATTR_UNUSED;
    const int32_t length = -llama_token_to_piece(vocab, id, NULL, 0, 0, true);
    char *bytes = allocate(length);
    llama_token_to_piece(vocab, id, bytes, length, 0, true);
    return (LogitgateToken){bytes, length, llama_vocab_get_attr(vocab, id) & silent};
}

// SentencePiece models tokenize "a" as " a".
static bool adds_leading_space(const struct llama_vocab *vocab) {
    llama_token tokens[4];
    char piece[8];
    return llama_tokenize(vocab, "a", 1, tokens, 4, false, false) > 0 &&
           llama_token_to_piece(vocab, tokens[0], piece, sizeof piece, 0, false) > 0 && piece[0] == ' ';
}

LogitgateStatus logitgate_llama_compiler(const struct llama_vocab *vocab, LogitgateCompiler **compiler) {
    const llama_token count = llama_vocab_n_tokens(vocab);
    LogitgateToken *tokens = allocate(count * sizeof *tokens);
    uint32_t *eos = allocate(count * sizeof *eos);
    LogitgateVocabularyOptions options = {.eos_token_ids = eos, .adds_leading_space = adds_leading_space(vocab)};
    for (llama_token id = 0; id < count; id++) {
        tokens[id] = read_token(vocab, id);
        if (llama_vocab_is_eog(vocab, id)) eos[options.eos_token_count++] = id;
    }

    LogitgateVocabulary *vocabulary = NULL;
    LogitgateStatus status = logitgate_vocabulary_from_tokens(tokens, count, &options, &vocabulary);
    if (status == LOGITGATE_STATUS_OK) status = logitgate_compiler_new(vocabulary, NULL, compiler);
    logitgate_vocabulary_free(vocabulary);
    for (llama_token id = 0; id < count; id++) free((void *)tokens[id].bytes);
    free(tokens);
    free(eos);
    return status;
}

static const char *name(const struct llama_sampler *sampler) {
    (void)sampler;
    return "logitgate";
}

static void accept(struct llama_sampler *sampler, llama_token token) {
    State *state = sampler->ctx;
    if (logitgate_matcher_is_terminated(state->matcher)) return;
    bool accepted;
    must(logitgate_matcher_accept_token(state->matcher, token, &accepted));
    if (!accepted) GGML_ABORT("logitgate: token %d was not sampled under the mask", token);
}

static void apply(struct llama_sampler *sampler, llama_token_data_array *candidates) {
    State *state = sampler->ctx;
    llama_token_data *const end = candidates->data + candidates->size;
    if (logitgate_matcher_is_terminated(state->matcher)) return;
    candidates->sorted = false;

    // llama.cpp's server samples first and asks about that one token.
    if (candidates->size <= FEW_CANDIDATES) {
        for (llama_token_data *candidate = candidates->data; candidate < end; candidate++) {
            bool allowed;
            must(logitgate_matcher_allows_token(state->matcher, candidate->id, &allowed));
            if (!allowed) candidate->logit = -INFINITY;
        }
        return;
    }
    must(logitgate_matcher_fill_bitmask(state->matcher, state->mask, state->words));
    for (llama_token_data *candidate = candidates->data; candidate < end; candidate++) {
        if (!(state->mask[candidate->id >> 5] >> (candidate->id & 31) & 1)) candidate->logit = -INFINITY;
    }
}

static void reset(struct llama_sampler *sampler) {
    State *state = sampler->ctx;
    must(logitgate_matcher_reset(state->matcher));
}

static struct llama_sampler *clone(const struct llama_sampler *sampler) {
    const State *state = sampler->ctx;
    LogitgateMatcher *fork;
    must(logitgate_matcher_fork(state->matcher, &fork));
    return logitgate_llama_sampler(state->vocab, fork);
}

static void release(struct llama_sampler *sampler) {
    State *state = sampler->ctx;
    logitgate_matcher_free(state->matcher);
    free(state);
}

struct llama_sampler *logitgate_llama_sampler(const struct llama_vocab *vocab, LogitgateMatcher *matcher) {
    static struct llama_sampler_i interface = {
        .name = name, .accept = accept, .apply = apply, .reset = reset, .clone = clone, .free = release};
    const size_t words = (llama_vocab_n_tokens(vocab) + 31) / 32;
    State *state = allocate(sizeof *state + words * sizeof *state->mask);
    *state = (State){vocab, matcher, words};
    return llama_sampler_init(&interface, state);
}
