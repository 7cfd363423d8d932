// An LC-3 of the 2nd edition in behavioural SystemVerilog: a one-hot state machine, a packed
// register file, and synchronous RAM inside. It has no interrupts or RTI.

module compact import compact_types::*; #(parameter word_t START = 16'h3000) (
    input logic clock,
    input logic reset
);
    state_t      state;
    word_t [7:0] regs;
    word_t       pc, ir, address, read_data;
    logic [2:0]  nzp;
    logic        write;

    compact_ram ram (.*, .write_data(regs[ir[11:9]]));

    opcode_t opcode;
    word_t   base, operand, near;
    assign opcode = opcode_t'(ir[15:12]);
    assign base = regs[ir[8:6]];
    assign operand = ir[5] ? 16'(signed'(ir[4:0])) : regs[ir[2:0]];
    assign near = pc + 16'(signed'(ir[8:0]));

    always_comb begin
        address = pc;
        write = 1'b0;
        if (state == EXECUTE) begin
            unique case (opcode)
                LDR, STR: address = base + 16'(signed'(ir[5:0]));
                TRAP:     address = 16'(ir[7:0]);
                LD, LDI, ST, STI: address = near;
                default: ;
            endcase
            write = opcode inside {ST, STR};
        end else if (state == INDIRECT) begin
            address = read_data;
            write = opcode == STI;
        end
    end

    task automatic write_result(word_t value);
        regs[ir[11:9]] <= value;
        nzp <= get_condition_codes(value);
    endtask

    always_ff @(posedge clock) begin
        state <= FETCH;
        if (reset) begin
            pc <= START;
            nzp <= 3'b010;
            regs <= '0;
        end else unique case (state)
            FETCH: state <= DECODE;
            DECODE: begin
                ir <= read_data;
                pc <= pc + 1'b1;
                state <= EXECUTE;
            end
            EXECUTE: unique case (opcode)
                ADD: write_result(base + operand);
                AND: write_result(base & operand);
                NOT: write_result(~base);
                LEA: write_result(near);
                BR:  if (|(ir[11:9] & nzp)) pc <= near;
                JMP: pc <= base;
                JSR: begin
                    regs[7] <= pc;
                    pc <= ir[11] ? pc + 16'(signed'(ir[10:0])) : base;
                end
                LD, LDR:  state <= LOAD;
                LDI, STI: state <= INDIRECT;
                TRAP:     state <= VECTOR;
                ST, STR:  ;
                default:  state <= STOPPED;
            endcase
            INDIRECT: if (opcode == LDI) state <= LOAD;
            LOAD: write_result(read_data);
            VECTOR: begin
                regs[7] <= pc;
                pc <= read_data;
            end
            default: state <= STOPPED;
        endcase
    end
endmodule

module compact_ram import compact_types::*; (
    input  logic  clock,
    input  word_t address,
    input  logic  write,
    input  word_t write_data,
    output word_t read_data
);
    word_t words [65536];

    always_ff @(posedge clock) begin
        if (write) words[address] <= write_data;
        read_data <= words[address];
    end
endmodule
