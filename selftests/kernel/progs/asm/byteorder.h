/* SPDX-License-Identifier: GPL-2.0 */
/* BPF programs are built with the host's headers, but in the board's byte order. */
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#include <linux/byteorder/big_endian.h>
#else
#include <linux/byteorder/little_endian.h>
#endif
