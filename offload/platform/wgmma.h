// sm_90a's instructions: asynchronous products by groups of four warps, and bulk copies. On other
// NVIDIA targets a product is over when it returns, so there is nothing to wait for.
#pragma once

#include "offload/platform/ptx.h"

enum { GROUP_THREADS = 128 };

#if !NVIDIA_WGMMA

INLINE void open_group(const float *sums, int count) { (void)sums, (void)count; }
INLINE void close_group(void) {}
INLINE void finish_groups(const float *sums, int count) { (void)sums, (void)count; }

#else

#define SUMS_4(s) "+f"((s)[0]), "+f"((s)[1]), "+f"((s)[2]), "+f"((s)[3])
#define SUMS_16(s) SUMS_4(s), SUMS_4((s) + 4), SUMS_4((s) + 8), SUMS_4((s) + 12)
#define SUMS_32(s) SUMS_16(s), SUMS_16((s) + 16)

// Keeps the compiler from moving a read or a write of the sums past this point.
INLINE void pin_sums(float *sums, int count) {
  UNROLL
  for (int i = 0; i < count; i += 16) __asm__ volatile("" : SUMS_16(sums + i));
}

// Products are started between these two.
INLINE void open_group(float *sums, int count) {
  pin_sums(sums, count);
  __asm__ volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

INLINE void close_group(void) { __asm__ volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

INLINE void finish_earlier_groups(void) {
  __asm__ volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
}

// The `count` sums may be read afterwards.
INLINE void finish_groups(float *sums, int count) {
  __asm__ volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  pin_sums(sums, count);
}

// An operand in team memory is made of 8x8 matrices, each 128 bytes in a row. These are in units of
// 16 bytes: its address, and the ways to the next eight k and to the next eight rows.
INLINE uint64_t describe_operand(uint32_t first, uint32_t next_k, uint32_t next_rows) {
  return (uint64_t)next_rows << 32 | (uint32_t)(first + (next_k << 16));
}

// Or its rows are lines of 128 bytes, in which each 16 bytes stand at swizzle(their address).
INLINE uint64_t describe_lines(uint32_t first, uint32_t next_rows) {
  return 1ULL << 62 | describe_operand(first, 1, next_rows);
}

INLINE uint32_t swizzle(uint32_t address) { return address ^ (address >> 3 & 0x70); }

// These add a 64x16 by 16x64 product, and one by 16x256. Of each eight columns a lane has two
// neighbours in an upper row, and then in a lower.
INLINE void group_multiply_64(Words left, uint64_t right, float *sums) {
  __asm__ volatile(
      "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, "
      "%10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, "
      "%28, %29, %30, %31}, {%32, %33, %34, %35}, %36, 1, 1, 1, 0;"
      : SUMS_32(sums)
      : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "l"(right));
}

INLINE void group_multiply_256(uint64_t left, uint64_t right, float *sums) {
  __asm__ volatile(
      "wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7, %8, "
      "%9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, "
      "%27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, "
      "%45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, "
      "%63, %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, "
      "%81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98, "
      "%99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113, "
      "%114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127}, %128, "
      "%129, 1, 1, 1, 0, 0;"
      : SUMS_32(sums), SUMS_32(sums + 32), SUMS_32(sums + 64), SUMS_32(sums + 96)
      : "l"(left), "l"(right));
}

// A word of team memory that tells when a bulk copy has arrived. One thread opens and closes it.
typedef uint64_t Bell;

INLINE void open_bell(Bell *bell) {
  __asm__ volatile("mbarrier.init.shared.b64 [%0], 1;" : : "r"(team_address(bell)) : "memory");
}

INLINE void close_bell(Bell *bell) {
  __asm__ volatile("mbarrier.inval.shared.b64 [%0];" : : "r"(team_address(bell)) : "memory");
}

// One thread calls it.
INLINE void start_bulk_copy(void *to, const void *from, uint32_t bytes, Bell *bell) {
  __asm__ volatile(
      "mbarrier.arrive.expect_tx.shared.b64 _, [%3], %2;\n"
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
      :
      : "r"(team_address(to)), "l"(from), "r"(bytes), "r"(team_address(bell))
      : "memory");
}

// `parity` is that of the number of copies before this one.
INLINE void await_bell(const Bell *bell, uint32_t parity) {
  __asm__ volatile("{\n.reg .pred rung;\nagain: mbarrier.try_wait.parity.shared.b64 rung, [%0], "
                   "%1;\n@!rung bra again;\n}"
                   :
                   : "r"(team_address(bell)), "r"(parity)
                   : "memory");
}

#endif
