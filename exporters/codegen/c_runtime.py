"""The text that every C export shares, as templates that `c99` fills in. `$p` is the prefix of every public name."""

# The start of the file: the public declarations, and the code that every tick needs.
INTERFACE = """\
/* A policy in C99, written by xrl-rules. Change the policy, not this file.
 *
 * Compile this file on its own. Where you call it, take just the declarations:
 *
 *     #define ${p}_declarations_only
 *     #include "this file"
 *
 *     ${p}_state state;
 *     ${p}_start(&state, seed, 0);
 *     ${p}_result result = ${p}_tick(&state, inputs, hooks);
 *
 * It allocates nothing, and all that changes is in the state. Every value is a double: a bool is 0 or 1, a member of
 * an enumeration is its constant below, and a missing value or an unset key is NAN.
 */
#if defined(${p}_declared) && !defined(${p}_declared_$short_hash)
#error "two policies in this program are called ${p}; give each a name of its own"
#endif
#ifndef ${p}_declared
#define ${p}_declared
#define ${p}_declared_$short_hash

#include <stdint.h>

#define ${p}_hash "$hash"

#ifdef __cplusplus
extern "C" {
#endif

enum { ${p}_failure, ${p}_success, ${p}_running, ${p}_skipped, ${p}_error, ${p}_refused };
$constants

typedef struct {
    int status;
    int action;
    /* If a value is outside its declared domain, or a task gives no outcome, the status is ${p}_refused and this is
     * the name of the feature or task. Such a tick has no action and does not count: it halts any task that it
     * started, and leaves the state as it was. */
    const char *refused;
} ${p}_result;

/* The world outside. A policy without tasks and timers takes NULL. */
typedef struct {
    void *context;
    int (*tick)(void *context, int task);     /* gives ${p}_success, ${p}_failure or ${p}_running */
    void (*halt)(void *context, int task);    /* may be NULL */
    double (*now)(void *context);             /* in seconds; timers need this or the next */
    int (*expired)(void *context, int timer); /* if not NULL, it is asked in place of the clock */
} ${p}_hooks;
$memory_type
typedef struct {
    uint64_t start, ticks;
$state_fields} ${p}_state;

/* A seed gives the same draws as in every other executor, and each stream has draws of its own. */
void ${p}_start(${p}_state *state, uint64_t seed, uint64_t stream);
/* Go back to the state before the first tick, draws included. */
void ${p}_reset(${p}_state *state);
/* `inputs` has ${p}_inputs values. A value is checked when the tick reads it. */
${p}_result ${p}_tick(${p}_state *state, const double *inputs, const ${p}_hooks *hooks);
/* These give UTF-8, or NULL for a number that is none of the constants. */
const char *${p}_name_of_action(int action);
const char *${p}_name_of_task(int task);

#ifdef __cplusplus
}
#endif
#endif

#ifndef ${p}_declarations_only

#include <float.h>
#include <math.h>
#include <stddef.h>

#if DBL_MANT_DIG != 53 || FLT_EVAL_METHOD == 2 || FLT_EVAL_METHOD < 0
#error "the proofs are for IEEE doubles without excess precision; on 32-bit x86, compile with -msse2 -mfpmath=sse"
#endif
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "fast math changes what the policy does; compile this file without it"
#endif

/* A tick in progress. */
typedef struct {
    ${p}_state *state;
    const double *inputs;
    const ${p}_hooks *hooks;
    const char *refused;
$turn_fields} turn;
$roll_back
/* SplitMix64. */
static uint64_t mix(uint64_t z)
{
    z = (z ^ (z >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94D049BB133111EB);
    return z ^ (z >> 31);
}

static ${p}_result finish(turn *t, int status, int action)
{
    ${p}_result result = {${p}_refused, ${p}_no_action, NULL};
    result.refused = t->refused;
    if (!t->refused) {
        result.status = status;
        result.action = action;
        t->state->ticks += 1;
$commit    }$otherwise
    return result;
}
"""

START_FUNCTION = """\
void ${p}_start(${p}_state *state, uint64_t seed, uint64_t stream)
{
    state->start = seed + mix(stream);
    ${p}_reset(state);
}
"""

# The functions that a tick may call, by name. A file gets only those that it uses, as compilers warn of the others.
HELPERS = {
    "checked": """\
typedef struct {
    const char *name;
    enum { WHOLE, SINGLE, DOUBLE } type;
    double least, most; /* before rounding */
    int may_be_missing;
} domain;

/* The value, rounded to its type. After a refusal the tick runs to its end, but has no effect. */
static inline double checked(turn *t, const domain *d, double value)
{
    if (d->least <= value && value <= d->most && (d->type != WHOLE || (double)(int64_t)value == value)) {
        return d->type == SINGLE ? (double)(float)value : value;
    }
    if (isnan(value) && d->may_be_missing) {
        return value;
    }
    if (!t->refused) {
        t->refused = d->name;
    }
    return d->least;
}
""",
    "input": """\
static inline double input(turn *t, int at)
{
    static const domain domains[] = {
$input_domains    };
    return checked(t, &domains[at], t->inputs[at]);
}
""",
    "key": """\
static double key(turn *t, int at)
{
    static const domain domains[] = {
$key_domains    };
    return checked(t, &domains[at], t->state->keys[at]);
}
""",
    "store": """\
static void store(turn *t, int at, double value)
{
    if (!t->refused) {
        t->state->keys[at] = value;
    }
}
""",
    "times": """\
/* The product is rounded before it is added: volatile keeps a compiler from fusing the two. */
static double times(double left, double right)
{
    volatile double product = left * right;
    return product;
}
""",
    "offer": """\
static void offer(turn *t, int action, uint32_t weight)
{
    t->offers[t->offered].action = action;
    t->offers[t->offered].weight = weight;
    t->offered += 1;
}
""",
    "choose": """\
/* One of the actions on offer, by weight. */
static int choose(const turn *t)
{
    uint64_t total = 0, remaining = mix(t->state->start + (t->state->ticks + 1) * UINT64_C(0x9E3779B97F4A7C15)) >> 1;
    int at;
    for (at = 0; at < t->offered; at++) {
        total += t->offers[at].weight;
    }
    remaining %= total;
    for (at = 0; remaining >= t->offers[at].weight; at++) {
        remaining -= t->offers[at].weight;
    }
    return t->offers[at].action;
}
""",
    "call": """\
/* A task that gives no outcome counts as running, as it may have begun. */
static int call(turn *t, int task, int node)
{
    if (!t->refused) {
        int can_call = t->hooks && t->hooks->tick;
        int outcome = can_call ? t->hooks->tick(t->hooks->context, task) : ${p}_refused;
        t->begun = 1;
        t->running[node] = can_call && outcome != ${p}_success && outcome != ${p}_failure;
        if (outcome == ${p}_success || outcome == ${p}_failure || outcome == ${p}_running) {
            return outcome;
        }
        t->refused = ${p}_name_of_task(task);
    }
    return ${p}_failure;
}
""",
    "halt": """\
static void halt(turn *t, int task, int node)
{
    if (!t->refused) {
        t->begun = 1;
        t->running[node] = 0;
        if (t->hooks && t->hooks->halt) {
            t->hooks->halt(t->hooks->context, task);
        }
    }
}
""",
    "now": """\
static double now(const turn *t)
{
    return !t->refused && t->hooks && t->hooks->now ? t->hooks->now(t->hooks->context) : (double)NAN;
}
""",
    "expired": """\
static int expired(const turn *t, int timer, double deadline)
{
    if (!t->refused && t->hooks && t->hooks->expired) {
        return t->hooks->expired(t->hooks->context, timer);
    }
    return now(t) >= deadline;
}
""",
}

# The helper that each of these calls in turn.
HELPER_DEPENDENCIES = {"input": "checked", "key": "checked", "expired": "now"}
