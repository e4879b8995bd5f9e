"""What a document's prior can depend on: its own columns, an encoder, or any matrix."""
