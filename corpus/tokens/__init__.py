"""A corpus's tokens as word ids: made from text or counts, and stored."""
