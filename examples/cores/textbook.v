// A multicycle LC-3 in the manner of the book's Appendix C, 2nd edition: a tri-state bus, the
// book's state numbers, and a memory that signals when it is ready. It has no interrupts or RTI.

module textbook (
    input         clk,
    input         rst_n,
    output [15:0] mem_addr,
    output [15:0] mem_wdata,
    input  [15:0] mem_rdata,
    output        mem_re,
    output        mem_we,
    input         mem_ready
);
    localparam S_BR = 0, S_ADD = 1, S_LD = 2, S_ST = 3, S_JSR = 4, S_AND = 5, S_LDR = 6, S_STR = 7,
               S_NOT = 9, S_LDI = 10, S_STI = 11, S_JMP = 12, S_LEA = 14, S_TRAP = 15,
               S_WRITE = 16, S_FETCH = 18, S_JSRR = 20, S_JSR_OFFSET = 21, S_BR_TAKEN = 22,
               S_STORE_DATA = 23, S_LDI_READ = 24, S_READ = 25, S_LDI_ADDRESS = 26, S_LOAD = 27,
               S_TRAP_READ = 28, S_STI_READ = 29, S_TRAP_JUMP = 30, S_STI_ADDRESS = 31,
               S_DECODE = 32, S_FETCH_READ = 33, S_LOAD_IR = 35;

    reg  [5:0]  state, next_state;
    reg  [15:0] pc, ir, mar, mdr;
    reg         n, z, p, ben;
    wire [15:0] bus, sr1_out, sr2_out;

    // Control signals
    reg       ld_mar, ld_mdr, ld_ir, ld_reg, ld_cc, ld_pc, mio_en, r_w;
    reg       gate_pc, gate_mdr, gate_alu, gate_marmux;
    reg       drmux, sr1mux, addr1mux, marmux;
    reg [1:0] pcmux, addr2mux, aluk;

    always @* begin
        {ld_mar, ld_mdr, ld_ir, ld_reg, ld_cc, ld_pc, mio_en, r_w} = 0;
        {gate_pc, gate_mdr, gate_alu, gate_marmux} = 0;
        {drmux, sr1mux, addr1mux, marmux, pcmux, addr2mux, aluk} = 0;
        next_state = S_FETCH;
        case (state)
            S_FETCH: begin
                {gate_pc, ld_mar, ld_pc} = 3'b111;
                next_state = S_FETCH_READ;
            end
            S_FETCH_READ: begin
                {mio_en, ld_mdr} = 2'b11;
                next_state = mem_ready ? S_LOAD_IR : S_FETCH_READ;
            end
            S_LOAD_IR: begin
                {gate_mdr, ld_ir} = 2'b11;
                next_state = S_DECODE;
            end
            S_DECODE: next_state = {2'b00, ir[15:12]};
            S_ADD, S_AND, S_NOT: begin
                {gate_alu, ld_reg, ld_cc} = 3'b111;
                aluk = ir[15:14];
            end
            S_LEA: begin
                {gate_marmux, ld_reg, ld_cc} = 3'b111;
                addr2mux = 2;
            end
            S_LD, S_ST, S_LDI, S_STI: begin
                {gate_marmux, ld_mar} = 2'b11;
                addr2mux = 2;
                case (state)
                    S_LD:    next_state = S_READ;
                    S_ST:    next_state = S_STORE_DATA;
                    S_LDI:   next_state = S_LDI_READ;
                    default: next_state = S_STI_READ;
                endcase
            end
            S_LDR, S_STR: begin
                {gate_marmux, ld_mar, addr1mux} = 3'b111;
                addr2mux = 1;
                next_state = state == S_LDR ? S_READ : S_STORE_DATA;
            end
            S_LDI_READ: begin
                {mio_en, ld_mdr} = 2'b11;
                next_state = mem_ready ? S_LDI_ADDRESS : S_LDI_READ;
            end
            S_STI_READ: begin
                {mio_en, ld_mdr} = 2'b11;
                next_state = mem_ready ? S_STI_ADDRESS : S_STI_READ;
            end
            S_LDI_ADDRESS, S_STI_ADDRESS: begin
                {gate_mdr, ld_mar} = 2'b11;
                next_state = state == S_LDI_ADDRESS ? S_READ : S_STORE_DATA;
            end
            S_READ: begin
                {mio_en, ld_mdr} = 2'b11;
                next_state = mem_ready ? S_LOAD : S_READ;
            end
            S_LOAD: {gate_mdr, ld_reg, ld_cc} = 3'b111;
            S_STORE_DATA: begin
                {gate_alu, ld_mdr, sr1mux} = 3'b111;
                aluk = 3;
                next_state = S_WRITE;
            end
            S_WRITE: begin
                {mio_en, r_w} = 2'b11;
                next_state = mem_ready ? S_FETCH : S_WRITE;
            end
            S_BR: next_state = ben ? S_BR_TAKEN : S_FETCH;
            S_BR_TAKEN: {ld_pc, pcmux, addr2mux} = {1'b1, 2'd2, 2'd2};
            S_JMP: {ld_pc, pcmux, addr1mux} = {1'b1, 2'd2, 1'b1};
            S_JSR: next_state = ir[11] ? S_JSR_OFFSET : S_JSRR;
            S_JSRR, S_JSR_OFFSET: begin
                {gate_pc, ld_reg, drmux, ld_pc} = 4'b1111;
                pcmux = 2;
                addr1mux = state == S_JSRR;
                addr2mux = state == S_JSRR ? 0 : 3;
            end
            S_TRAP: begin
                {gate_marmux, marmux, ld_mar} = 3'b111;
                next_state = S_TRAP_READ;
            end
            S_TRAP_READ: begin
                {mio_en, ld_mdr, gate_pc, ld_reg, drmux} = 5'b11111;
                next_state = mem_ready ? S_TRAP_JUMP : S_TRAP_READ;
            end
            S_TRAP_JUMP: {gate_mdr, ld_pc, pcmux} = {2'b11, 2'd1};
            default: ;
        endcase
    end

    // Datapath
    register_file registers (
        .clk(clk), .load(ld_reg), .data(bus), .dr(drmux ? 3'd7 : ir[11:9]),
        .sr1(sr1mux ? ir[11:9] : ir[8:6]), .sr2(ir[2:0]), .sr1_out(sr1_out), .sr2_out(sr2_out)
    );

    wire [15:0] operand = ir[5] ? {{11{ir[4]}}, ir[4:0]} : sr2_out;
    wire [15:0] alu = aluk == 0 ? sr1_out + operand :
                      aluk == 1 ? sr1_out & operand :
                      aluk == 2 ? ~sr1_out : sr1_out;
    wire [15:0] offset = addr2mux == 1 ? {{10{ir[5]}}, ir[5:0]} :
                         addr2mux == 2 ? {{7{ir[8]}}, ir[8:0]} :
                         addr2mux == 3 ? {{5{ir[10]}}, ir[10:0]} : 16'd0;
    wire [15:0] adder = (addr1mux ? sr1_out : pc) + offset;

    assign bus = gate_pc ? pc : 16'bz;
    assign bus = gate_mdr ? mdr : 16'bz;
    assign bus = gate_alu ? alu : 16'bz;
    assign bus = gate_marmux ? (marmux ? {8'd0, ir[7:0]} : adder) : 16'bz;

    assign {mem_addr, mem_wdata} = {mar, mdr};
    assign {mem_re, mem_we} = {mio_en & ~r_w, mio_en & r_w};

    always @(posedge clk or negedge rst_n)
        if (!rst_n) begin
            state <= S_FETCH;
            pc <= 16'h3000;
            {n, z, p} <= 3'b010;
        end else begin
            state <= next_state;
            if (ld_pc) pc <= pcmux == 0 ? pc + 16'd1 : pcmux == 1 ? bus : adder;
            if (ld_cc) {n, z, p} <= {bus[15], bus == 0, !bus[15] && bus != 0};
        end

    always @(posedge clk) begin
        if (ld_ir) ir <= bus;
        if (ld_mar) mar <= bus;
        if (ld_mdr) mdr <= mio_en ? mem_rdata : bus;
        if (state == S_DECODE) ben <= ir[11] & n | ir[10] & z | ir[9] & p;
    end
endmodule

module register_file (
    input         clk,
    input         load,
    input  [15:0] data,
    input  [2:0]  dr, sr1, sr2,
    output [15:0] sr1_out, sr2_out
);
    reg [15:0] words [0:7];

    assign sr1_out = words[sr1];
    assign sr2_out = words[sr2];
    always @(posedge clk) if (load) words[dr] <= data;
endmodule
