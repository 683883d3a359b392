#include "site/data_type.h"

#include "site/formula.h"

namespace sdt {
namespace {

class MadeUpType final : public DataType {
 public:
  MadeUpType(Form made_as, std::string called, Type read_as) {
    form = made_as;
    name = std::move(called);
    scalar = read_as;
  }

  [[nodiscard]] std::string spelling() const override {
    return pointee ? pointee->spelling() + " *" : name;
  }
  [[nodiscard]] std::optional<std::uint64_t> size() const override {
    return form != Form::opaque ? DataType::size() : std::nullopt;
  }
  [[nodiscard]] TypeRef target() const override { return pointee; }
  [[nodiscard]] std::shared_ptr<const Enumerators> enumerators() const override { return names; }

  TypeRef pointee;
  std::shared_ptr<const Enumerators> names;
};

}  // namespace

TypeRef plain_type(Type type, std::shared_ptr<const Enumerators> enumerators) {
  const auto form = type.kind == Kind::pointer ? DataType::Form::pointer : DataType::Form::scalar;
  const auto made = std::make_shared<MadeUpType>(form, std::string(type_name(type)), type);
  made->names = std::move(enumerators);
  return made;
}

TypeRef char_type() {
  return std::make_shared<MadeUpType>(DataType::Form::scalar, "char", Type{Kind::integer, 1, true});
}

TypeRef opaque_type(std::string spelling) {
  return std::make_shared<MadeUpType>(DataType::Form::opaque, std::move(spelling), Type{});
}

TypeRef pointer_to(TypeRef target) {
  const auto made = std::make_shared<MadeUpType>(DataType::Form::pointer, "ptr", kAddress);
  made->pointee = std::move(target);
  return made;
}

}  // namespace sdt
