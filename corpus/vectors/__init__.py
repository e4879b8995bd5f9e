"""Words as vectors that languages share: pretrained encoders, and files of aligned vectors."""
