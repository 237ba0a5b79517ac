"""The windows. A scene gives plain frames, a painter draws them, and a page adds the controls."""
