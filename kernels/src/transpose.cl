// A group turns one tile in local memory, so that it both reads and writes along rows.

#ifndef T
#define T float
#define MAX_GROUP 256
#define LOADS 16
#define TILE_COLUMNS 64
#endif
#define TILE (LOADS * MAX_GROUP)
#define TILE_ROWS (TILE / TILE_COLUMNS)
// An extra column puts the elements of a column in different banks.
#define SLOT(row, column) ((row) * (TILE_COLUMNS + 1) + (column))

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

// `tile` has SLOT(TILE_ROWS, 0) elements. The group's size is a power of two.
kernel void transpose(global const T *x, global T *out, ulong rows, ulong columns,
                      ulong tiles_across, local T *tile) {
    ulong top = get_group_id(0) / tiles_across * TILE_ROWS;
    ulong left = get_group_id(0) % tiles_across * TILE_COLUMNS;
    uint height = (uint)min(rows - top, (ulong)TILE_ROWS);
    uint width = (uint)min(columns - left, (ulong)TILE_COLUMNS);
    uint item = get_local_id(0), items = get_local_size(0);
    x += top * columns + left;
    out += left * rows + top;

    for (uint first = item; first < TILE; first += LOADS * items) {
        T loaded[LOADS];
        for (uint k = 0; k < LOADS; k++) {
            uint i = first + k * items;
            uint row = min(i / TILE_COLUMNS, height - 1), column = min(i % TILE_COLUMNS, width - 1);
            loaded[k] = x[row * columns + column];
        }
        for (uint k = 0; k < LOADS; k++) {
            uint i = first + k * items;
            tile[SLOT(i / TILE_COLUMNS, i % TILE_COLUMNS)] = loaded[k];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint i = item; i < TILE; i += items) {
        uint row = i % TILE_ROWS, column = i / TILE_ROWS;
        if (row < height && column < width)
            out[column * rows + row] = tile[SLOT(row, column)];
    }
}
