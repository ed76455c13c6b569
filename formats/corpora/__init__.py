"""Reading corpora: text, bags of words and vocabularies."""
