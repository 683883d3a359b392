// Generates text, counts its words in a hash table, sorts them and prints a checksum. Built with
// ordinary inlining, it has the mix of calls, branches and memory traffic of everyday code.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TEXT_SIZE = 1 << 20, BUCKETS = 1 << 14, LONGEST_WORD = 15, ROUNDS = 4 };

struct entry {
  struct entry* next;
  long count;
  char word[LONGEST_WORD + 1];
};

static char text[TEXT_SIZE];
static struct entry* buckets[BUCKETS];
static struct entry* entries[TEXT_SIZE / 2];
static size_t entry_count;

void generate(uint64_t state) {
  for (size_t i = 0; i + 1 < TEXT_SIZE; i++) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    text[i] = "etaoin  "[state >> 61];
  }
}

const char* next_word(const char* at, char* word) {
  size_t length = 0;
  while (*at == ' ') at++;
  while (*at != '\0' && *at != ' ' && length < LONGEST_WORD) word[length++] = *at++;
  word[length] = '\0';
  return length == 0 ? NULL : at;
}

uint32_t hash(const char* word) {
  uint32_t value = 2166136261U;
  for (; *word != '\0'; word++) value = (value ^ (uint8_t)*word) * 16777619U;
  return value;
}

__attribute__((noinline)) void count_word(const char* word) {
  struct entry** link = &buckets[hash(word) % BUCKETS];
  while (*link && strcmp((*link)->word, word) != 0) link = &(*link)->next;
  if (!*link) {
    *link = entries[entry_count++] = calloc(1, sizeof **link);
    memcpy((*link)->word, word, strlen(word));
  }
  (*link)->count++;
}

int by_count(const void* left, const void* right) {
  const struct entry* a = *(struct entry* const*)left;
  const struct entry* b = *(struct entry* const*)right;
  if (a->count != b->count) return a->count < b->count ? 1 : -1;
  return strcmp(a->word, b->word);
}

int main(void) {
  uint32_t sum = 0;
  for (int round = 0; round < ROUNDS; round++) {
    char word[LONGEST_WORD + 1];
    generate(round);
    for (const char* at = text; (at = next_word(at, word));) count_word(word);
    qsort(entries, entry_count, sizeof(void*), by_count);
    for (size_t i = 0; i < entry_count; i++) {
      sum = sum * 31 + hash(entries[i]->word);
      free(entries[i]);
    }
    entry_count = 0;
    memset(buckets, 0, sizeof buckets);
  }
  printf("%u\n", sum);
  return 0;
}
