"""The shipped camera policy: teaching it in stand-in kitchens, judging it, and serving it."""
