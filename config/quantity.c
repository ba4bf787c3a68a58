/* SPDX-License-Identifier: MIT */
#include "config/quantity.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "config/words.h"

#define DAYS(n) (MINUTES(n) * 60 * 24)
#define TIME_MAX_USEC DAYS(365)
#define SIZE_MAX_BYTES BIT(52) /* a double still counts single bytes */
#define MILLION 1000000

typedef struct Unit {
        uint64_t factor;
        const char *spellings[7]; /* the first is printed */
} Unit;

/* Largest first, down to a factor of 1. */
static const Unit time_units[] = {
        { DAYS(1), { "d", "day", "days" } },
        { MINUTES(60), { "h", "hr", "hrs", "hour", "hours" } },
        { MINUTES(1), { "min", "m", "mins", "minute", "minutes" } },
        { SEC(1), { "s", "sec", "secs", "second", "seconds" } },
        { MSEC(1), { "ms", "msec", "msecs", "millisecond", "milliseconds" } },
        { 1, { "us", "usec", "usecs", "microsecond", "microseconds", "\xc2\xb5s" } },
};

static const Unit size_units[] = {
        { GIB(1024), { "T", "TB", "TiB", "Ti" } }, { GIB(1), { "G", "GB", "GiB", "Gi" } },
        { MIB(1), { "M", "MB", "MiB", "Mi" } },    { KIB(1), { "K", "KB", "KiB", "Ki" } },
        { 1, { "B", "byte", "bytes" } },
};

/* Not strtod(), which follows the locale and takes signs, exponents, hex and "nan". */
static bool take_number(const char **cursor, double *ret_number) {
        const char *at = *cursor;
        double number = 0, divisor = 1;

        if (!isdigit((unsigned char)at[*at == '.']))
                return false;
        for (; isdigit((unsigned char)*at); at++)
                number = number * 10 + (*at - '0');
        if (*at == '.')
                for (at++; isdigit((unsigned char)*at); at++)
                        /* Further digits change nothing, and would take both to infinity. */
                        if (divisor < 1e20) {
                                number = number * 10 + (*at - '0');
                                divisor *= 10;
                        }
        *cursor = at + strspn(at, BLANKS);
        *ret_number = number / divisor;
        return true;
}

/* Returns the unit's factor, or 0. */
static uint64_t take_unit(const char **cursor, const Unit *units) {
        size_t length = strcspn(*cursor, "0123456789." BLANKS);

        for (const Unit *unit = units;; unit++) {
                for (const char *const *spelling = unit->spellings; *spelling; spelling++)
                        if (strlen(*spelling) == length && strncasecmp(*spelling, *cursor, length) == 0) {
                                *cursor += length + strspn(*cursor + length, BLANKS);
                                return unit->factor;
                        }
                if (unit->factor == 1)
                        return 0;
        }
}

static uint64_t nearest_integer(double number) {
        uint64_t below = (uint64_t)number;

        return below + (number - (double)below >= 0.5);
}

const char *time_parse(const char *text, uint64_t *ret_usec) {
        static const char not_a_time[] = "is not a time such as 500ms, 2s or 10min";
        double usec = 0;

        /* The parts add up: "1min 30s". */
        do {
                double number;

                if (!take_number(&text, &number))
                        return not_a_time;
                if (!*text && number == 0)
                        break;
                if (!*text)
                        return "needs a unit, as in 500ms, 2s or 10min";
                uint64_t factor = take_unit(&text, time_units);
                if (factor == 0)
                        return not_a_time;
                usec += number * (double)factor;
        } while (*text);

        if (usec > (double)TIME_MAX_USEC)
                return "is more than a year";
        *ret_usec = nearest_integer(usec);
        return NULL;
}

const char *amount_or_zero_parse(const char *text, Amount *ret_amount) {
        static const char not_an_amount[] = "is not a size such as 500M or a percentage such as 5%";
        Amount amount = { 0 };
        double number;

        if (!take_number(&text, &number))
                return not_an_amount;
        if (!*text)
                return "needs a unit, as in 500M or 5%";

        if (strcmp(text, "%") == 0) {
                if (number > 100)
                        return "is more than 100%";
                amount.share = (double)nearest_integer(number * MILLION / 100) / MILLION;
        } else {
                uint64_t factor = take_unit(&text, size_units);

                if (factor == 0 || *text)
                        return not_an_amount;
                if (number * (double)factor > (double)SIZE_MAX_BYTES)
                        return "is more than 4096T";
                amount.bytes = nearest_integer(number * (double)factor);
        }
        *ret_amount = amount;
        return NULL;
}

const char *amount_parse(const char *text, Amount *ret_amount) {
        Amount amount;
        const char *problem = amount_or_zero_parse(text, &amount);

        if (problem)
                return problem;
        if (amount.bytes == 0 && amount.share == 0)
                return "must be more than 0";
        *ret_amount = amount;
        return NULL;
}

bool count_parse(const char *text, unsigned least, unsigned most, unsigned *ret_count) {
        double number;

        if (strchr(text, '.') || !take_number(&text, &number) || *text || number < least || number > most)
                return false;
        *ret_count = (unsigned)number;
        return true;
}

static QuantityText format_in_largest(uint64_t value, const Unit *unit) {
        QuantityText result;

        while (value % unit->factor != 0)
                unit++;
        snprintf(result.text, sizeof(result.text), "%" PRIu64 "%s", value / unit->factor, unit->spellings[0]);
        return result;
}

QuantityText time_format(uint64_t usec) {
        return usec == 0 ? (QuantityText){ "0s" } : format_in_largest(usec, time_units);
}

QuantityText amount_format(Amount amount) {
        if (amount.bytes > 0)
                return format_in_largest(amount.bytes, size_units);

        QuantityText result;
        unsigned millionths = nearest_integer(amount.share * MILLION);
        int length =
                snprintf(result.text, sizeof(result.text), "%u.%04u", millionths / 10000, millionths % 10000);
        while (result.text[length - 1] == '0')
                length--;
        if (result.text[length - 1] == '.')
                length--;
        memcpy(result.text + length, "%", sizeof("%"));
        return result;
}
