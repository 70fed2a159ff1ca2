// What the events of --heap, and its preloaded library, are called in a recording.
#pragma once

#define HEAP_ALLOC_NAME "heap-alloc"
#define HEAP_LIVE_NAME "heap-live"
#define HEAP_LIBRARY_NAME "libdwell-heap.so"
