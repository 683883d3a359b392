#include "edition/cpu.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/text.h"

namespace sdt {
namespace {

struct CpuFeature {
  std::string_view name;
  std::string_view macro;
  sdt_cpu_word word;
  unsigned mask;
};

// Features for computing. Those for systems code (SGX, PKU, TSX, MWAITX...) are left out: a
// compiler never uses them by itself, and virtual machines hide them.
constexpr CpuFeature kCpuFeatures[] = {
    {"sse3", "__SSE3__", SDT_CPUID_1_ECX, 1U << 0},
    {"pclmul", "__PCLMUL__", SDT_CPUID_1_ECX, 1U << 1},
    {"ssse3", "__SSSE3__", SDT_CPUID_1_ECX, 1U << 9},
    {"fma", "__FMA__", SDT_CPUID_1_ECX, 1U << 12},
    {"cx16", "__GCC_HAVE_SYNC_COMPARE_AND_SWAP_16", SDT_CPUID_1_ECX, 1U << 13},
    {"sse4.1", "__SSE4_1__", SDT_CPUID_1_ECX, 1U << 19},
    {"sse4.2", "__SSE4_2__", SDT_CPUID_1_ECX, 1U << 20},
    {"movbe", "__MOVBE__", SDT_CPUID_1_ECX, 1U << 22},
    {"popcnt", "__POPCNT__", SDT_CPUID_1_ECX, 1U << 23},
    {"aes", "__AES__", SDT_CPUID_1_ECX, 1U << 25},
    {"xsave", "__XSAVE__", SDT_CPUID_1_ECX, 1U << 26},
    {"avx", "__AVX__", SDT_CPUID_1_ECX, 1U << 28},
    {"f16c", "__F16C__", SDT_CPUID_1_ECX, 1U << 29},
    {"rdrnd", "__RDRND__", SDT_CPUID_1_ECX, 1U << 30},
    {"bmi", "__BMI__", SDT_CPUID_7_0_EBX, 1U << 3},
    {"avx2", "__AVX2__", SDT_CPUID_7_0_EBX, 1U << 5},
    {"bmi2", "__BMI2__", SDT_CPUID_7_0_EBX, 1U << 8},
    {"avx512f", "__AVX512F__", SDT_CPUID_7_0_EBX, 1U << 16},
    {"avx512dq", "__AVX512DQ__", SDT_CPUID_7_0_EBX, 1U << 17},
    {"rdseed", "__RDSEED__", SDT_CPUID_7_0_EBX, 1U << 18},
    {"adx", "__ADX__", SDT_CPUID_7_0_EBX, 1U << 19},
    {"avx512ifma", "__AVX512IFMA__", SDT_CPUID_7_0_EBX, 1U << 21},
    {"avx512pf", "__AVX512PF__", SDT_CPUID_7_0_EBX, 1U << 26},
    {"avx512er", "__AVX512ER__", SDT_CPUID_7_0_EBX, 1U << 27},
    {"avx512cd", "__AVX512CD__", SDT_CPUID_7_0_EBX, 1U << 28},
    {"sha", "__SHA__", SDT_CPUID_7_0_EBX, 1U << 29},
    {"avx512bw", "__AVX512BW__", SDT_CPUID_7_0_EBX, 1U << 30},
    {"avx512vl", "__AVX512VL__", SDT_CPUID_7_0_EBX, 1U << 31},
    {"avx512vbmi", "__AVX512VBMI__", SDT_CPUID_7_0_ECX, 1U << 1},
    {"avx512vbmi2", "__AVX512VBMI2__", SDT_CPUID_7_0_ECX, 1U << 6},
    {"gfni", "__GFNI__", SDT_CPUID_7_0_ECX, 1U << 8},
    {"vaes", "__VAES__", SDT_CPUID_7_0_ECX, 1U << 9},
    {"vpclmulqdq", "__VPCLMULQDQ__", SDT_CPUID_7_0_ECX, 1U << 10},
    {"avx512vnni", "__AVX512VNNI__", SDT_CPUID_7_0_ECX, 1U << 11},
    {"avx512bitalg", "__AVX512BITALG__", SDT_CPUID_7_0_ECX, 1U << 12},
    {"avx512vpopcntdq", "__AVX512VPOPCNTDQ__", SDT_CPUID_7_0_ECX, 1U << 14},
    {"avx512vp2intersect", "__AVX512VP2INTERSECT__", SDT_CPUID_7_0_EDX, 1U << 8},
    {"avx512fp16", "__AVX512FP16__", SDT_CPUID_7_0_EDX, 1U << 23},
    {"sha512", "__SHA512__", SDT_CPUID_7_1_EAX, 1U << 0},
    {"sm3", "__SM3__", SDT_CPUID_7_1_EAX, 1U << 1},
    {"sm4", "__SM4__", SDT_CPUID_7_1_EAX, 1U << 2},
    {"avxvnni", "__AVXVNNI__", SDT_CPUID_7_1_EAX, 1U << 4},
    {"avx512bf16", "__AVX512BF16__", SDT_CPUID_7_1_EAX, 1U << 5},
    {"cmpccxadd", "__CMPCCXADD__", SDT_CPUID_7_1_EAX, 1U << 7},
    {"avxifma", "__AVXIFMA__", SDT_CPUID_7_1_EAX, 1U << 23},
    {"movrs", "__MOVRS__", SDT_CPUID_7_1_EAX, 1U << 31},
    {"avxvnniint8", "__AVXVNNIINT8__", SDT_CPUID_7_1_EDX, 1U << 4},
    {"avxneconvert", "__AVXNECONVERT__", SDT_CPUID_7_1_EDX, 1U << 5},
    {"avxvnniint16", "__AVXVNNIINT16__", SDT_CPUID_7_1_EDX, 1U << 10},
    {"apx", "__APX_F__", SDT_CPUID_7_1_EDX, 1U << 21},
    {"sahf", "__LAHF_SAHF__", SDT_CPUID_80000001_ECX, 1U << 0},
    {"lzcnt", "__LZCNT__", SDT_CPUID_80000001_ECX, 1U << 5},
    {"sse4a", "__SSE4A__", SDT_CPUID_80000001_ECX, 1U << 6},
    {"xop", "__XOP__", SDT_CPUID_80000001_ECX, 1U << 11},
    {"fma4", "__FMA4__", SDT_CPUID_80000001_ECX, 1U << 16},
    {"tbm", "__TBM__", SDT_CPUID_80000001_ECX, 1U << 21},
    {"ymm-state", "__AVX__", SDT_CPU_XCR0, 0x06},
    {"zmm-state", "__AVX512F__", SDT_CPU_XCR0, 0xe0},
    {"apx-state", "__APX_F__", SDT_CPU_XCR0, 1U << 19},
    {"avx10.2", "__AVX10_2__", SDT_CPU_XCR0, SDT_CPU_AVX10_2},
};

// Vector macros that ask for nothing of their own. AVX10.1 is the sum of AVX-512 features that are
// tested one by one, and no compiler uses the two of the Xeon Phi by itself.
constexpr std::string_view kImpliedMacros[] = {"__AVX10_1__",      "__AVX10_1_256__",
                                               "__AVX10_1_512__",  "__AVX10_2_512__",
                                               "__AVX5124FMAPS__", "__AVX5124VNNIW__"};

}  // namespace

CpuFeatures CpuFeatures::of_this_cpu() {
  CpuFeatures features;
  sdt_cpu_read(features.words.data());
  return features;
}

CpuFeatures CpuFeatures::of_macros(std::string_view definitions) {
  CpuFeatures features;
  for (const CpuFeature& feature : kCpuFeatures) {
    if (definitions.find(fmt::format("#define {} ", feature.macro)) != std::string_view::npos) {
      features.words[feature.word] |= feature.mask;
    }
  }
  return features;
}

std::vector<std::string> CpuFeatures::unknown_in(std::string_view definitions) {
  std::vector<std::string> unknown;
  for (std::string_view line : split(definitions, '\n')) {
    if (!consume(line, "#define ") || !line.starts_with("__AVX")) continue;
    const std::string_view macro = take_field(line, ' ');
    if (std::ranges::count(kCpuFeatures, macro, &CpuFeature::macro) == 0 &&
        std::ranges::count(kImpliedMacros, macro) == 0) {
      unknown.emplace_back(macro);
    }
  }
  return unknown;
}

bool CpuFeatures::covers(const CpuFeatures& needed) const {
  return sdt_cpu_covers(words.data(), needed.words.data()) != 0;
}

CpuFeatures CpuFeatures::without(const CpuFeatures& other) const {
  CpuFeatures rest = *this;
  for (std::size_t i = 0; i < words.size(); ++i) rest.words[i] &= ~other.words[i];
  return rest;
}

int CpuFeatures::count() const {
  int total = 0;
  for (const unsigned word : words) total += std::popcount(word);
  return total;
}

std::vector<std::string> CpuFeatures::names() const {
  std::vector<std::string> found;
  for (const CpuFeature& feature : kCpuFeatures) {
    if ((words[feature.word] & feature.mask) != 0) found.emplace_back(feature.name);
  }
  return found;
}

}  // namespace sdt
