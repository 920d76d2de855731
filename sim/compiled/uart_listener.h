// The host's UART receiver, 8N1. uart_driver.py defines CYCLES_PER_BIT before this text.
struct Listener {
    int64_t since_start = -1;  // Cycles since the start bit began; negative while the line is idle.
    uint32_t shifted = 0;

    // Called in each cycle. `pins` has the link's output ports in order, the first in bit 0. Each
    // byte that the board has sent is appended to `bytes`.
    void step(uint32_t pins, std::vector<uint32_t> &bytes) {
        bool tx = pins & 1;
        if (since_start < 0 && tx) return;
        if (++since_start % CYCLES_PER_BIT != CYCLES_PER_BIT / 2) return;
        shifted = shifted >> 1 | tx << 9;
        if (since_start / CYCLES_PER_BIT < 9) return;
        if (tx) bytes.push_back(shifted >> 1 & 0xFF);  // A bad stop bit drops the byte.
        since_start = -1;
    }
};
