"""Download the Penn Parsed Corpus of Historical Yiddish, and convert it to gold data in Yiddish script."""
