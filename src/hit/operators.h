// The arithmetic of operand expressions. Freestanding C, since the parser, the BPF program and the
// agent must all compute alike.
#pragma once

enum sdt_operator {
  SDT_OP_ADD,
  SDT_OP_SUBTRACT,
  SDT_OP_MULTIPLY,
  SDT_OP_AND,
  SDT_OP_OR,
  SDT_OP_XOR,
  SDT_OP_SHIFT_LEFT,
  SDT_OP_EQUAL,
  // These take their operands as signed, unless SDT_OP_UNSIGNED is added.
  SDT_OP_LESS,
  SDT_OP_SHIFT_RIGHT,
  SDT_OP_DIVIDE,
  SDT_OP_REMAINDER,
  SDT_OP_UNSIGNED = 0x80,
};

// Returns 0 for a division by zero. BPF has no signed division, so that goes by magnitudes.
static inline int sdt_operate(unsigned op, unsigned long long left, unsigned long long right,
                              unsigned long long* result) {
  const unsigned long long sign = (op & SDT_OP_UNSIGNED) != 0 ? 0 : 1ULL << 63;
  const unsigned long long left_fill = 0 - ((left & sign) >> 63);
  const unsigned long long right_fill = 0 - ((right & sign) >> 63);
  const unsigned long long dividend = (left ^ left_fill) - left_fill;
  const unsigned long long divisor = (right ^ right_fill) - right_fill;
  switch (op & ~(unsigned)SDT_OP_UNSIGNED) {
    case SDT_OP_ADD:
      *result = left + right;
      return 1;
    case SDT_OP_SUBTRACT:
      *result = left - right;
      return 1;
    case SDT_OP_MULTIPLY:
      *result = left * right;
      return 1;
    case SDT_OP_AND:
      *result = left & right;
      return 1;
    case SDT_OP_OR:
      *result = left | right;
      return 1;
    case SDT_OP_XOR:
      *result = left ^ right;
      return 1;
    case SDT_OP_SHIFT_LEFT:
      *result = right < 64 ? left << right : 0;
      return 1;
    case SDT_OP_EQUAL:
      *result = left == right;
      return 1;
    case SDT_OP_LESS:
      *result = (left ^ sign) < (right ^ sign);
      return 1;
    case SDT_OP_SHIFT_RIGHT:
      *result = (right < 64 ? (left ^ left_fill) >> right : 0) ^ left_fill;
      return 1;
    case SDT_OP_DIVIDE:
      if (divisor == 0) return 0;
      *result = ((dividend / divisor) ^ left_fill ^ right_fill) - (left_fill ^ right_fill);
      return 1;
    default:
      if (divisor == 0) return 0;
      *result = ((dividend % divisor) ^ left_fill) - left_fill;
      return 1;
  }
}
