"""Work that is handed to another process, thread or receiver."""
