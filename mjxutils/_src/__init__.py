"""The implementation, grouped by feature. Nothing here is public: import from `mjxutils`."""
