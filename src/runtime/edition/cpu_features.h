/* What an edition needs of the CPU, and what this CPU offers. sdt-edition and the start-up check
 * both decide with this code, so one never hands a program back to the other. It includes nothing,
 * since it is also compiled into users' programs. */
#ifndef SDT_CPU_FEATURES_H
#define SDT_CPU_FEATURES_H

/* A set of features is one mask for each of these registers. Stored editions rely on the order. */
enum sdt_cpu_word {
  SDT_CPUID_1_ECX,
  SDT_CPUID_7_0_EBX,
  SDT_CPUID_7_0_ECX,
  SDT_CPUID_7_0_EDX,
  SDT_CPUID_7_1_EAX,
  SDT_CPUID_7_1_EDX,
  SDT_CPUID_80000001_ECX,
  SDT_CPU_XCR0, /* the registers that the kernel saves, and the bits below */
  SDT_CPU_WORDS
};

/* Features from other leaves take the top bits of XCR0, which processors leave zero. */
enum { SDT_CPU_AVX10_2 = 1 << 30, SDT_CPU_XCR0_BITS = (1 << 24) - 1 };

#ifdef __x86_64__

struct sdt_cpuid_leaf {
  unsigned eax, ebx, ecx, edx;
};

static inline struct sdt_cpuid_leaf sdt_cpuid(unsigned leaf, unsigned subleaf) {
  struct sdt_cpuid_leaf result;
  __asm__("cpuid"
          : "=a"(result.eax), "=b"(result.ebx), "=c"(result.ecx), "=d"(result.edx)
          : "a"(leaf), "c"(subleaf));
  return result;
}

static inline void sdt_cpu_read(unsigned* words) {
  const unsigned has_xgetbv = 1U << 27;
  const unsigned has_avx10 = 1U << 19;
  const struct sdt_cpuid_leaf none = {0, 0, 0, 0};
  const struct sdt_cpuid_leaf leaf_7_0 = sdt_cpuid(0, 0).eax >= 7 ? sdt_cpuid(7, 0) : none;
  const struct sdt_cpuid_leaf leaf_7_1 = leaf_7_0.eax >= 1 ? sdt_cpuid(7, 1) : none;
  words[SDT_CPUID_1_ECX] = sdt_cpuid(1, 0).ecx;
  words[SDT_CPUID_7_0_EBX] = leaf_7_0.ebx;
  words[SDT_CPUID_7_0_ECX] = leaf_7_0.ecx;
  words[SDT_CPUID_7_0_EDX] = leaf_7_0.edx;
  words[SDT_CPUID_7_1_EAX] = leaf_7_1.eax;
  words[SDT_CPUID_7_1_EDX] = leaf_7_1.edx;
  words[SDT_CPUID_80000001_ECX] = sdt_cpuid(0x80000001U, 0).ecx;
  words[SDT_CPU_XCR0] = 0;
  if ((words[SDT_CPUID_1_ECX] & has_xgetbv) != 0) {
    __asm__ volatile("xgetbv" : "=a"(words[SDT_CPU_XCR0]) : "c"(0) : "edx");
  }
  words[SDT_CPU_XCR0] &= SDT_CPU_XCR0_BITS;
  if ((leaf_7_1.edx & has_avx10) != 0 && sdt_cpuid(0, 0).eax >= 0x24 &&
      (sdt_cpuid(0x24, 0).ebx & 0xff) >= 2) {
    words[SDT_CPU_XCR0] |= SDT_CPU_AVX10_2;
  }
}

#else

static inline void sdt_cpu_read(unsigned* words) {
  for (int word = 0; word < SDT_CPU_WORDS; word++) words[word] = 0;
}

#endif

static inline int sdt_cpu_covers(const unsigned* offered, const unsigned* needed) {
  for (int word = 0; word < SDT_CPU_WORDS; word++) {
    if ((needed[word] & ~offered[word]) != 0) return 0;
  }
  return 1;
}

#endif
