"""Descriptions: pretrained text encoders."""
