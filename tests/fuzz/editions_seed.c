// Built into the first inputs of the editions fuzzer.
void hook(void);

void work(void) {
  hook();
  hook();
}
