// Comes before each of the writer's sources, and takes one kind of ordering away from it.
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier)
#ifdef WEAKENED_RELEASE
#undef __ATOMIC_RELEASE
#define __ATOMIC_RELEASE __ATOMIC_RELAXED
#else
#undef __ATOMIC_ACQUIRE
#define __ATOMIC_ACQUIRE __ATOMIC_RELAXED
#endif
// NOLINTEND(bugprone-reserved-identifier)
