"""What kernels are built from: the compiler's settings and a few machine instructions."""
