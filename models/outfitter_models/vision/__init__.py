"""Pictures: decoding, pretrained encoders, and the clothing parser."""
