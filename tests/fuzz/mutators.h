#ifndef INFER_TESTS_FUZZ_MUTATORS_H_
#define INFER_TESTS_FUZZ_MUTATORS_H_

#include <random>
#include <string>

// Mutations that keep a file well formed, so that most reach past its syntax. Both remember parts
// of the files that they have seen, and graft them onto the same place in others.

namespace infer::fuzz {

using Dice = std::minstd_rand;

// Each makes one change, or returns false if `bytes` is not in its syntax.
bool MutateProtobuf(std::string& bytes, Dice& dice);
bool MutateJson(std::string& bytes, Dice& dice);

// For a format with addresses in it: sets a number near one that is not zero, and moves nothing.
bool MutateInPlace(std::string& bytes, Dice& dice);

// libFuzzer's own mutations.
bool MutateBytes(std::string& bytes, Dice& dice);

}  // namespace infer::fuzz

#endif  // INFER_TESTS_FUZZ_MUTATORS_H_
