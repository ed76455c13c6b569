"""The files that bentcoin itself stores, each written atomically and with a format version."""
