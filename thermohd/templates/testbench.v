{% set lanes = design.folding.input_lanes %}
// Checks {{ name }}_core against the golden model's vectors, and prints PASS or FAIL. After a FAIL the
// simulator exits with an error status. From this folder:
//   iverilog -o {{ name }}_tb {{ name }}_tb.v {{ name }}_core.v && vvp -n {{ name }}_tb
module {{ name }}_tb;
  localparam SAMPLES = {{ bench_samples }}, BEATS = {{ design.input_beats }}, WRITES = {{ state | length - descriptor_words }};
  // The most cycles that the core may take to make any progress.
  localparam TIMEOUT = {{ 16 * latency + 1000 }};
  // The word addresses of the registers.
{% for register in registers %}
  localparam REG_{{ register.name }} = 8'h{{ register | hex(2) }};
{% endfor %}
  localparam HOLD_REQUEST = {{ HOLD.mask("request") }}, HOLD_HELD = {{ HOLD.mask("held") }};
  localparam [31:0] WRONG_LENGTH_RESULT = 32'h{{ wrong_length_result | hex }};
  reg [{{ 8 * lanes - 1 }}:0] beats [0:SAMPLES*BEATS-1];
  reg [31:0] results [0:SAMPLES-1];
  reg [63:0] writes [0:WRITES-1];
  reg [32:0] expected [0:2*SAMPLES+1];
  reg [31:0] word;
  integer n, sent = 0, checked = 0, errors = 0, waited = 0, seed = 1;

{% for port, member in ports.items() %}
  {{ "reg " if member.flow.name == "In" else "wire" }} [{{ member.shape - 1 }}:0] {{ port }}{{ " = 0" if member.flow.name == "In" }};
{% endfor %}

  {{ name }}_core dut (
{% for port in ports %}
    .{{ port }}({{ port }}){{ "," if not loop.last }}
{% endfor %}
  );

  // Inputs change on the falling edge; outputs are read on the rising one.
  always #5 aclk = !aclk;
  always @(negedge aclk) m_axis_tready = $random(seed);
  always @(posedge aclk) begin
    waited = waited + 1;
    if (aresetn && m_axis_tvalid !== 1'b0 && m_axis_tready) begin
      if (checked >= sent || {m_axis_tuser, m_axis_tdata} !== expected[checked]) begin
        $display("result %0d is %h, not %h", checked, {m_axis_tuser, m_axis_tdata}, expected[checked]);
        errors = errors + 1;
      end
      checked = checked + 1;
      if (checked <= sent) waited = 0;
    end
    if (waited > TIMEOUT) begin
      $display("FAIL: the core hung after %0d results", checked);
      $fatal(1);
    end
  end

  // Sends the sample with that index in `length` beats, and notes the result to expect.
  task send(input integer sample, input integer length);
    integer beat;
    begin
      expected[sent] = length == BEATS ? {1'b0, results[sample]} : {1'b1, WRONG_LENGTH_RESULT};
      sent = sent + 1;
      for (beat = 0; beat < length; beat = beat + 1) begin
        while ($random(seed) % 8 == 0) @(negedge aclk);
        {s_axis_tvalid, s_axis_tlast} = {1'b1, beat == length - 1};
        s_axis_tdata = beats[sample*BEATS + beat%BEATS];
        @(posedge aclk) while (s_axis_tready !== 1'b1) @(posedge aclk);
        @(negedge aclk) s_axis_tvalid = 0;
        waited = 0;
      end
    end
  endtask

  // Writes `value` to a register, or reads the register into `word`.
  task access(input write, input [7:0] address, input [31:0] value);
    begin
{% if bus == "axi" %}
      {s_axil_awaddr, s_axil_araddr} = {2{address, 2'b00}};
      {s_axil_wdata, s_axil_wstrb, s_axil_bready, s_axil_rready} = {value, 4'hF, 2'b11};
      {s_axil_awvalid, s_axil_wvalid, s_axil_arvalid} = {write, write, !write};
      @(posedge aclk) while ((s_axil_awready | s_axil_arready) !== 1'b1) @(posedge aclk);
      @(negedge aclk) {s_axil_awvalid, s_axil_wvalid, s_axil_arvalid} = 0;
      @(posedge aclk) while ((s_axil_bvalid | s_axil_rvalid) !== 1'b1) @(posedge aclk);
      word = s_axil_rdata;
      if ((write ? s_axil_bresp : s_axil_rresp) !== 2'b00) errors = errors + 1;
      @(negedge aclk) waited = 0;
{% else %}
      {wb_cyc, wb_stb, wb_we, wb_sel, wb_adr, wb_dat_w} = {2'b11, write, 4'hF, address, value};
      @(posedge aclk) while ((wb_ack | wb_err) !== 1'b1) @(posedge aclk);
      word = wb_dat_r;
      if (wb_err) errors = errors + 1;
      @(negedge aclk) {wb_cyc, wb_stb} = 0;
      waited = 0;
{% endif %}
    end
  endtask

  // Counts an error unless a register holds `value`.
  task check(input [7:0] address, input [31:0] value);
    begin
      access(0, address, 0);
      if (word !== value) begin
        $display("register %h is %h, not %h", address, word, value);
        errors = errors + 1;
      end
    end
  endtask

  task classify_all;
    begin
      for (n = 0; n < SAMPLES; n = n + 1) send(n, BEATS);
      while (checked < sent) @(negedge aclk);
    end
  endtask

  initial begin
    $readmemh("{{ name }}_samples.hex", beats);
    $readmemh("{{ name }}_results.hex", results);
    $readmemh("{{ name }}_writes.hex", writes);
    if (^{beats[SAMPLES*BEATS-1], results[SAMPLES-1], writes[WRITES-1]} === 1'bx) begin
      $display("FAIL: the vectors are missing; run this in their folder");
      $fatal(1);
    end
    repeat (4) @(negedge aclk);
    aresetn = 1;
    check(REG_DESIGN, 32'h{{ design_hash | hex }});
    check(REG_MODEL, 32'h{{ image.model | hex }});
    // Send a sample that is too short and one that is too long, then test the built-in model.
    if (BEATS > 1) send(0, BEATS / 2);
    send(0, BEATS + 2);
    classify_all;

    // Overwrite a register and the first class word, then load the whole model over the bus and test it.
    access(1, REG_HOLD, HOLD_REQUEST);
    repeat (8) @(negedge aclk);
    check(REG_HOLD, HOLD_REQUEST | HOLD_HELD);
    access(1, REG_UNSURE_BELOW, 0);
    check(REG_MODEL, 0);
    access(1, REG_POINTER, writes[0][63:32]);
    access(1, REG_DATA, ~writes[0][31:0]);
    for (n = 0; n < WRITES; n = n + 1) begin
      if (n == 0 || writes[n][63:32] != writes[n-1][63:32] + 1)
        access(1, REG_POINTER, writes[n][63:32]);
      access(1, REG_DATA, writes[n][31:0]);
    end
    access(1, REG_HOLD, 0);
    classify_all;
    check(REG_RESULTS, 2 * SAMPLES);

    if (errors != 0 || checked != sent) begin
      $display("FAIL: %0d errors", errors);
      $fatal(1);
    end else $display("PASS: %0d results", checked);
    $finish;
  end
endmodule
