"""The processes that Outfitter starts: a private Ray cluster, its workers, and Milvus Lite."""
