// The far end of the board's serial line: drives rx and decodes tx, bit by bit.
#include "clock.h"

struct Board {
    Design top;
    int64_t divisor;
    int64_t since_start = -1;  // Cycles since the start bit on tx; negative while it is idle.
    unsigned shifted = 0;
};

EXPORT Board *power_on(int64_t divisor) {
    Board *board = new Board;
    board->divisor = divisor;
    return board;
}

EXPORT void power_off(Board *board) { delete board; }

// Sends `count` bytes, then idles for `idle` cycles. `heard` needs room for all that the line
// can carry in that time. Returns the number of bytes heard.
EXPORT int64_t exchange(Board *board, const uint8_t *bytes, int64_t count, int64_t idle,
                        uint8_t *heard) {
    int64_t length = 0, divisor = board->divisor;
    auto listen = [&] {
        bool level = board->top.p_tx.get<bool>();
        if (board->since_start < 0 && level) return;
        if (++board->since_start % divisor != divisor / 2) return;
        board->shifted = board->shifted >> 1 | level << 9;
        if (board->since_start / divisor < 9) return;
        if (level) heard[length++] = board->shifted >> 1;
        board->since_start = -1;
    };
    auto hold = [&](bool level, int64_t cycles) {
        board->top.p_rx.set(level);
        while (cycles--) board->top.cycle(listen);
    };
    for (int64_t n = 0; n < count; n++)
        for (int bit = 0; bit < 10; bit++) hold((0x200 | bytes[n] << 1) >> bit & 1, divisor);
    hold(true, idle);
    return length;
}
