/* GCC's unwinder, as it goes on at `handler` in the frame whose address is `cfa`. */
provider libgcc {
  probe unwind(void *cfa, void *handler);
};
