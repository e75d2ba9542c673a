// SPDX-License-Identifier: GPL-2.0
/* A variable of each kind of type, for the command to show. */

enum state { IDLE, BUSY };
enum wide { HUGE = 1ULL << 40 };
typedef volatile unsigned long long counter_t;

counter_t runs = -1;
signed char small = -5;
_Bool flag = 1;
enum state states[2] = { BUSY, 7 };
enum wide wide = HUGE;
short matrix[2][2] = { { 1, -2 }, { 3, 4 } };
struct {
	int low:3;
	unsigned int high:9;
	union {
		unsigned char byte;
		signed char same_byte;
	};
	const char *text, *none;
} record = { -2, 300, { 200 }, "text" };
unsigned char triple[3] = { 1, 2, 255 };

int count(void)
{
	static unsigned int calls;

	runs += 2;
	return ++calls;
}
