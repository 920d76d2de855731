// The exported C driver on the exported Verilog. It reads raw samples and lessons from stdin.
#include <cstdio>
#include <vector>

#include "Vmill_core.h"
#include "mill_model.h"

static Vmill_core core;

// Runs clock cycles up to and including the first in which `done` is true before the rising edge.
template <class Done> static void until(Done done) {
    for (bool finished = false; !finished;) {
        core.aclk = 0, core.eval();
        finished = done();
        core.aclk = 1, core.eval();
    }
}

// Runs one Wishbone cycle, and returns the word that was read.
static uint32_t access(bool write, uint32_t offset, uint32_t word) {
    core.wb_cyc = core.wb_stb = 1, core.wb_sel = 15;
    core.wb_we = write, core.wb_adr = offset / 4, core.wb_dat_w = word;
    until([&] {
        if (core.wb_err) printf("refused %x\n", offset);
        return word = core.wb_dat_r, core.wb_ack || core.wb_err;
    });
    core.wb_cyc = core.wb_stb = 0;
    return word;
}

static const mill_bus bus = {[](void *, uint32_t offset) { return access(false, offset, 0); },
                             [](void *, uint32_t offset, uint32_t word) { access(true, offset, word); },
                             nullptr};

// Sends the first `bytes` bytes of a sample. `lesson` is the class to learn, or -1 for none.
static void send(const int8_t *sample, int bytes, int lesson) {
    for (int at = 0; at < bytes; at += sizeof core.s_axis_tdata) {
        memcpy(&core.s_axis_tdata, sample + at, sizeof core.s_axis_tdata);
        core.s_axis_tlast = at + sizeof core.s_axis_tdata == MILL_SAMPLE_BYTES;
        core.s_axis_tuser = lesson < 0 ? 0 : MILL_LESSON(lesson), core.s_axis_tvalid = 1;
        until([] { return core.s_axis_tready; });
    }
    core.s_axis_tvalid = 0;
}

int main() {
    until([] { return true; });
    core.aresetn = core.m_axis_tready = 1;
    printf("%d", mill_check(&bus, mill_model));
    printf(" %d\n", mill_load(&bus, mill_model, 0));

    double raw[MILL_RAW_VALUES];
    int8_t sample[MILL_SAMPLE_BYTES];
    for (int lesson; scanf("%d", &lesson) == 1;) {
        for (double &value : raw) scanf("%lf", &value);
        long saturated = mill_quantize(raw, sample);
        send(sample, MILL_SAMPLE_BYTES, lesson);
        uint32_t result;
        until([&] { return result = core.m_axis_tdata, core.m_axis_tvalid; });
        printf("%u %ld ", MILL_MARGIN(result), saturated);
        for (const char *c = mill_label(result); *c; c++) printf("%02x", *c & 255);
        printf("\n");
    }

    std::vector<uint32_t> state(MILL_STATE_WORDS), foreign(MILL_STATE_WORDS);
    for (int outcome : {mill_load(&bus, mill_model, 0), mill_save(&bus, state.data()),
                        mill_load(&bus, foreign.data(), 1), mill_load(&bus, mill_model, 1),
                        mill_check(&bus, state.data()), mill_load(&bus, state.data(), 0),
                        mill_check(&bus, state.data())})
        printf("%d ", outcome);
    // With a sample half sent, the core cannot be held.
    send(sample, sizeof core.s_axis_tdata, -1);
    printf("%d\n", mill_check(&bus, state.data()));
    FILE *file = fopen("state.bin", "wb");
    fwrite(state.data(), 4, state.size(), file);
    return fclose(file);
}
