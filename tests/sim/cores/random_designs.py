"""Seeded random Verilog, in which every value is defined, for comparison with Icarus."""

from random import Random

INPUT_WIDTHS = {"a": 16, "b": 16, "c": 5, "rst": 1}
BINARY = [
    "+",
    "-",
    "*",
    "&",
    "|",
    "^",
    "~^",
    "==",
    "!=",
    "===",
    "!==",
    "<",
    "<=",
    ">",
    ">=",
    "&&",
    "||",
    "<<",
    ">>",
    ">>>",
    "<<<",
]
UNARY = ["~", "-", "!", "&", "|", "^", "~&", "~|", "~^"]


class RandomDesign:
    def __init__(self, seed, name, statement_count):
        self.random, self.name = Random(seed), name
        self.widths = {"a": 16, "b": 16, "c": 5}
        self.lines, self.processes = [], []
        kinds = [self.add_wire] * 5 + [self.add_register] * 3
        kinds += [self.add_case, self.add_memory, self.add_bus, self.add_carry_chain, self.add_wide]
        for index in range(statement_count):
            name, width = f"s{index}", self.random.choice([1, 2, 3, 7, 8, 16, 17, 32, 33, 64])
            self.widths[name] = self.random.choice(kinds)(name, width) or width

    def format_module(self):
        ports = ", ".join(f"input [{width - 1}:0] {name}" for name, width in INPUT_WIDTHS.items())
        return "\n".join(
            [
                f"module {self.name}(input clk, {ports});",
                *self.lines,
                *(add() for add in self.processes),
                "endmodule\n",
            ]
        )

    def create_operand(self):
        random = self.random
        name, width = random.choice(list(self.widths.items()))
        low = random.randrange(width)
        literal = f"{width}'{random.choice(['h', 'sh'])}{random.getrandbits(width):x}"
        options = [name, name, f"$signed({name})", literal]
        if width > 1:
            options.append(f"{name}[{random.randrange(low, width)}:{low}]")
        if width >= 16:
            options += [f"{name}[c[2:0] +: 4]", f"{name}[c[2:0] + 4'd7 -: 3]", f"{name}[b[3:0]]"]
        return random.choice(options)

    def create_expression(self, depth=2):
        """No operand is wider than 64 bits."""
        random = self.random
        if not depth:
            return self.create_operand()
        x, y, z = (self.create_expression(random.randrange(depth)) for _ in range(3))
        operator = random.choice(BINARY)
        if operator in ("<<", ">>", ">>>", "<<<"):
            y = random.choice(["c", "c[1:0]", "b[6:0]", "3"])
        divisor = random.choice(["{c, 1'b1}", "$signed({c, 2'b10})"])
        dividend = random.choice(["a", "$signed(a)"])
        options = [f"({x} {operator} {y})"] * 12 + [f"({random.choice(UNARY)}{x})"] * 3
        options += [f"({x} ? {y} : {z})", "{c, {2{a[3:1]}}, b[7]}", f"$signed({x})"]
        return random.choice([*options, f"{{{dividend} {random.choice('/%')} {divisor}}}"])

    def declare(self, kind, name, width, value=""):
        signed = self.random.choice(["", "signed "])
        self.lines.append(f"{kind} {signed}[{width - 1}:0] {name}{value and ' = '}{value};")

    def add_wire(self, name, width):
        self.declare("wire", name, width, self.create_expression())

    def add_register(self, name, width):
        self.declare("reg", name, width, f"{width}'d{self.random.getrandbits(width)}")
        event, condition = self.random.choice(
            [
                ("posedge clk", "rst"),
                ("negedge clk", "rst"),
                ("posedge clk or posedge rst", "rst"),
                ("posedge clk or negedge rst_n", "!rst_n"),
            ]
        )
        if "wire rst_n = !rst;" not in self.lines:
            self.lines.append("wire rst_n = !rst;")
        target = self.random.choice([name, name, f"{name}[c[2:0]]" if width >= 8 else name])
        self.processes.append(
            lambda: (
                f"always @({event}) if ({condition}) {name} <= {self.random.getrandbits(8)}; "
                f"else if ({self.create_expression(1)}) {target} <= {self.create_expression()};"
            )
        )

    def add_case(self, name, width):
        self.declare("reg", name, width)
        labels = ["5'b1?0?1", "5'b??11?", "5'd0, 5'd4", "5'b0????", "default"]
        arms = " ".join(f"{label}: {name} = {self.create_expression(1)};" for label in labels)
        self.lines.append(f"always @* casez (c) {arms} endcase")

    def add_memory(self, name, width):
        random, first = self.random, self.random.choice([0, 0, 3])
        bounds = random.choice([f"{first}:{first + 7}", f"{first + 7}:{first}"])
        self.lines.append(f"reg [{width - 1}:0] {name}_words [{bounds}];")
        for index in range(first, first + 8):
            self.lines.append(
                f"initial {name}_words[{index}] = {width}'d{random.getrandbits(width)};"
            )
        self.declare("wire", name, width, f"{name}_words[b[2:0] + {first}]")
        edge, part = random.choice(["posedge", "negedge"]), random.choice(["", f"[{width // 2}:0]"])
        if random.random() < 0.8:
            self.processes.append(
                lambda: (
                    f"always @({edge} clk) begin "
                    f"if (c[0]) {name}_words[a[3:0]] <= {self.create_expression(1)}; "
                    f"if (c[1]) {name}_words[c[4:2] + {first}]{part} <= "
                    f"{self.create_expression(1)}; end"
                )
            )

    def add_bus(self, name, width):
        self.declare("wire", name, width)
        for condition in "c[1:0] == 0", "c[1:0] == 1", "c[1]":
            self.lines.append(
                f"assign {name} = {condition} ? {self.create_expression(1)} : {width}'bz;"
            )

    def add_carry_chain(self, name, width):
        self.lines.append(f"wire [8:0] {name}; assign {name}[0] = c[0];")
        self.lines.append(
            f"assign {name}[8:1] = a[7:0] & b[7:0] | (a[7:0] ^ b[7:0]) & {name}[7:0];"
        )
        return 9

    def add_wide(self, name, width):
        self.lines.append(f"reg [127:0] {name}_bits = 128'd{self.random.getrandbits(128)};")
        self.declare("wire", name, 16, f"{name}_bits[16 * b[2:0] +: 16] ^ ({name}_bits == 0)")
        self.lines.append(f"always @(posedge clk) {name}_bits[16 * c[2:0] +: 16] <= a;")
        return 16
