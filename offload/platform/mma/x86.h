// The int8 MMA of plain.h, with x86's dot products of the integers in each 32-bit word. See
// VPDPBUSD (VNNI) and PMADDWD in volume 2 of Intel's Software Developer's Manual.
#pragma once

INLINE void mma(MmaSum *d, MmaA a, MmaB b) {
  const MmaVector each = (MmaVector){0} + a;
  MmaD sums = *(MmaD *)d;
#if X86_PMADDWD
  MmaD products;
  __asm__("vpmaddwd %2, %1, %0" : "=v"(products) : "v"(each), "v"(b));
  __asm__("vpaddd %1, %0, %0"
          : "+v"(sums)
          : "v"(products)); // or Clang reorders the sums and spills
#elif defined(__AVX512VNNI__)
  __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(each), "v"(b));
#else
  __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(each), "x"(b));
#endif
  *(MmaD *)d = sums;
}
