/* GCC's C++ runtime. A std::type_info pointer is shown as the name of its type. */
provider libstdcxx {
  probe throw(void *object, std::type_info *type);
  probe rethrow(void *object, std::type_info *type);
  probe catch(void *object, std::type_info *type);
};
