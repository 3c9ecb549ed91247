"""Conversion between Yiddish script, YIVO romanisation and the ASCII notation."""
