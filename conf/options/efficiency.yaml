# The profile behind the denoised runtime. Only the sizes that a scenario's prompts need are timed.
prompt_sizes: [1, 16, 64, 256, 512]
repeats: 3 # the quickest counts

# The device behind the idealised runtime, at its rated 16-bit speed.
device: A100 80GB SXM
teraflops: 312
gigabytes_per_second: 2039
