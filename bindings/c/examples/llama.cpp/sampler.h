// A llama.cpp sampler over logitgate. Compile it against the llama.h of the library that you link.

#ifndef LOGITGATE_LLAMA_SAMPLER_H
#define LOGITGATE_LLAMA_SAMPLER_H

#include "llama.h"
#include "logitgate.h"

// Builds a compiler for the vocabulary of a GGUF model. Do this once for each model.
LogitgateStatus logitgate_llama_compiler(const struct llama_vocab *vocab, LogitgateCompiler **compiler);

// Makes a sampler for one sequence, which takes over `matcher`. Put it first in the chain.
struct llama_sampler *logitgate_llama_sampler(const struct llama_vocab *vocab, LogitgateMatcher *matcher);

#endif
