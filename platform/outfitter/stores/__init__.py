"""What a home keeps besides its releases: the journal, erasures, the shop's tables, Feast and Milvus."""
