"""CQL, the query language: its lexer, parser, syntax tree and automaton."""
