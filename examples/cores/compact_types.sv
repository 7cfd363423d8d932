package compact_types;
    typedef logic [15:0] word_t;

    typedef enum logic [3:0] {
        BR, ADD, LD, ST, JSR, AND, LDR, STR, RTI, NOT, LDI, STI, JMP, RESERVED, LEA, TRAP
    } opcode_t;

    typedef enum logic [7:0] {
        FETCH = 8'h01, DECODE = 8'h02, EXECUTE = 8'h04, INDIRECT = 8'h08,
        LOAD = 8'h10, VECTOR = 8'h20, STOPPED = 8'h80
    } state_t;

    function automatic logic [2:0] get_condition_codes(word_t value);
        return value[15] ? 3'b100 : value == '0 ? 3'b010 : 3'b001;
    endfunction
endpackage
