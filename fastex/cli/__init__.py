"""The command line. A command imports the library when it runs, so that help is instant."""
