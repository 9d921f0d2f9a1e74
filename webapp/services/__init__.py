"""What the server does, apart from HTTP. Every function here needs an app context."""
