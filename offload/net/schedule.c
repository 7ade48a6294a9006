#include "offload/net/schedule.h"

#include <limits.h>
#include <stdlib.h>

#include "src/core/sizes.h"

enum { MIN_STEPS = 3 }; // in a launch; with fewer, their own launches are as fast

// In a larger batch the steps outlast their launches, and kernels of their own are faster, because
// several of their teams share a multiprocessor. That comes sooner if it holds for layers too.
static uint32_t most_positions(const Model *model) {
  const uint32_t teams = (uint32_t)persistent_teams(model->pool->device);
  return model->layer_kernel.shape.whole_unit ? 3 * teams : teams;
}

// A layer's epilogue can hold a norm only if one team has whole rows, which would leave most teams
// idle. So here the layer writes its sums in fp32, and another task applies the norm.
static bool has_fused_norm(const Step *step) {
  return step->operation == APPLY_LAYER && step->norm.channels > 0;
}

// At most, each step has a schedule of its own, with two tasks.
static size_t schedule_bytes(const Model *model) {
  return model->step_count * (sizeof(Schedule) + 2 * sizeof(ScheduledTask));
}

void allocate_schedules(const Model *model, Workspace *space, bool alone) {
  if (model->dtype != DTYPE_FP16 || most_positions(model) == 0 || model->step_count < MIN_STEPS)
    return;
  if (alone) space->small_batch = (uint32_t)least(space->positions, most_positions(model));
  size_t sums = 0;
  for (const Step *step = model->steps; step < model->steps + model->step_count; step++) {
    const size_t positions = step->rows == 1 ? space->positions : space->small_batch;
    if (has_fused_norm(step)) sums = most(sums, positions * step->rows * step->width);
  }
  if (sums > 0) space->sums = pool_alloc(model->pool, sums * sizeof(float));
  space->schedules = pool_alloc(model->pool, schedule_bytes(model));
}

static bool has_width(GemmShape shape, int width) {
  return shape.narrow_widths >> width / CHANNEL_MULTIPLE & 1;
}

// Chooses the width of blocks with which so many teams finish a layer first. It divides that of a
// panel. A sum has the same order, and so the same bits, in a block of any width.
static void divide_layer(GemmShape shape, int teams, ScheduledTask *scheduled) {
  enum { A_COST = 64 }; // bringing and reading a block's A takes as long as so many more columns
  const int n = scheduled->task.step.layer.n,
            whole = narrowest_panel(n, shape.block_n, shape.narrow_widths);
  const int down = divide_up(scheduled->task.rows, shape.block_m);
  int least_cost = INT_MAX;
  for (int width = whole; width > 0; width -= CHANNEL_MULTIPLE) {
    if (width < whole && (!has_width(shape, width) || whole % width != 0)) continue;
    const int across = divide_up(n, width), sequences = count_sequences(down, across, teams);
    const int cost =
        divide_up(sequences, teams) * divide_up(down * across, sequences) * (width + A_COST);
    if (cost >= least_cost) continue;
    least_cost = cost;
    scheduled->width = width;
    scheduled->sequences = sequences;
  }
}

// The most items that a task can be divided into.
static int most_items(const ScheduledTask *scheduled) {
  enum { SUM_ROWS_IN_BLOCK = 8 };
  const Task *const task = &scheduled->task;
  const Step *const step = &task->step;
  switch (step->operation) {
  case APPLY_LAYER: return scheduled->sequences;
  case ATTEND: return divide_up((int)task->positions * step->attention.heads, DEVICE_HEADS);
  case NORMALISE_SUMS: return divide_up(task->rows, SUM_ROWS_IN_BLOCK);
  case NORMALISE: return divide_up(task->rows, norm_block_rows(step->norm.width));
  case QUANTISE: return divide_up(task->rows, QUANTISE_ROWS);
  default: return (int)task->positions;
  }
}

static bool writes(const Task *task, const void *tensor) {
  // In int8 attention reports an overflow in its second input.
  return tensor && (tensor == task->output || tensor == task->quantiser.bytes ||
                    (task->step.operation == ATTEND && tensor == task->inputs[1]));
}

static bool writes_tensor_of(const Task *writer, const Task *other) {
  return writes(writer, other->output) || writes(writer, other->quantiser.bytes) ||
         writes(writer, other->inputs[0]) || writes(writer, other->inputs[1]);
}

// A schedule that is being written, in host memory.
typedef struct {
  const Model *model;
  const GridBarrier *barrier; // on the device
  Schedule *schedule;
  int teams;
  int tasks, phase; // the second is the number of the last phase's first task
  uint32_t items;
} Scheduler;

// A task joins the last phase if it is independent of all the tasks there.
static void add_task(Scheduler *s, const Task *task) {
  ScheduledTask *const tasks = s->schedule->tasks;
  for (int i = s->phase; i < s->tasks; i++)
    if (writes_tensor_of(&tasks[i].task, task) || writes_tensor_of(task, &tasks[i].task))
      s->phase = s->tasks;
  const uint32_t before = s->phase < s->tasks ? tasks[s->phase].first_item : s->items;
  ScheduledTask *const added = &tasks[s->tasks++];
  *added = (ScheduledTask){*task, s->items, .wait = {s->barrier, before}};
  const Model *const model = s->model;
  if (task->step.operation == APPLY_LAYER)
    divide_layer(task->step.int8 ? model->int8_layer_kernel.shape : model->layer_kernel.shape,
                 s->teams, added);
  added->items = least(most_items(added), s->teams);
  s->items += added->items;
}

static void add_layer_and_norm(Scheduler *s, const Task *task, float *sums) {
  Task layer = *task, norm = *task;
  layer.output = sums;
  layer.step.output_dtype = DTYPE_FP32;
  layer.quantiser = (Quantiser){0};
  add_task(s, &layer);
  norm.step.operation = NORMALISE_SUMS;
  norm.inputs[0] = sums;
  norm.inputs[1] = NULL;
  add_task(s, &norm);
}

// Whether the step's result is copied out before the next step.
static bool is_exported(const Model *model, size_t step) {
  for (int place = 0; model->tower_count == 0 && place < model->export_count; place++)
    if (model->exports[place] == step) return true;
  return false;
}

// The steps from `first` on that one launch can take.
static size_t count_steps(const Model *model, size_t first, bool small_batch) {
  size_t end = first;
  while (end < model->step_count && (small_batch || model->steps[end].rows == 1))
    if (is_exported(model, end++)) break;
  return end - first;
}

ScheduledSteps *schedule_steps(const Model *model, const Workspace *space, const History *histories,
                               uint32_t count, int batches) {
  if (!space->schedules || count == 0) return NULL;
  const Device *const device = model->pool->device;
  const int teams = divide_up(persistent_teams(device), batches);
  ScheduledSteps *const scheduled = calloc(model->step_count, sizeof *scheduled);
  char *const schedules = calloc(1, schedule_bytes(model));
  size_t bytes = 0;
  for (size_t first = 0, steps; scheduled && schedules && first < model->step_count;
       first += most(steps, 1)) {
    steps = count_steps(model, first, batches == 1 && count <= space->small_batch);
    if (steps < MIN_STEPS) continue;
    Schedule *const uploaded = (Schedule *)(space->schedules + bytes);
    Scheduler s = {model, &uploaded->barrier, (Schedule *)(schedules + bytes), teams};
    for (size_t i = first; i < first + steps; i++) {
      const Task task = make_task(&model->steps[i], space->slots, histories, count);
      if (has_fused_norm(&task.step))
        add_layer_and_norm(&s, &task, space->sums);
      else
        add_task(&s, &task);
    }
    scheduled[first] = (ScheduledSteps){steps, {uploaded, s.tasks, s.items, teams}};
    bytes += sizeof(Schedule) + s.tasks * sizeof(ScheduledTask);
  }
  const bool ready = bytes > 0 && device_upload(device, space->schedules, schedules, bytes);
  free(schedules);
  if (!ready) free(scheduled);
  return ready ? scheduled : NULL;
}
