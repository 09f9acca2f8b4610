import {
  BarController,
  BarElement,
  CategoryScale,
  Chart,
  type ChartConfiguration,
  type ChartDataset,
  Legend,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  Tooltip,
} from "chart.js";
import { type ReactNode, useEffect, useRef } from "react";
import type { Allowance, Amount, Series } from "../../api/types.ts";
import { clip, compact, TICKS_PER_DOLLAR } from "../../format.ts";

Chart.register(
  BarController,
  BarElement,
  LineController,
  LineElement,
  PointElement,
  CategoryScale,
  LinearScale,
  Legend,
  Tooltip,
);

// Each can be read on the light theme and on the dark one.
const COLOURS = ["#e9a319", "#3f8fd2", "#3aa57a", "#c065a8", "#8a7be0"];
const OTHERS_COLOUR = "#9a9385";
const TEXT_COLOUR = "#878072";
const GRID_COLOUR = "#87807230";
const LIMIT_COLOUR = "#d9534a";

type Dataset = ChartDataset<"bar" | "line", (number | null)[]>;
type Configuration = ChartConfiguration<"bar" | "line", (number | null)[], string>;

interface ChartProps {
  series: Series;
  by: "bee" | "model";
  unit: "dollars" | "tokens";
  today: Allowance;
}

export function SpendingChart({ series, by, unit, today }: ChartProps): ReactNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  useEffect(() => {
    if (!canvas.current) return;
    const chart = new Chart(canvas.current, configure({ series, by, unit, today }));
    return () => chart.destroy();
  }, [series, by, unit, today]);
  return (
    <div className="chart">
      <canvas ref={canvas} role="img" aria-label={`Spending in ${unit} for each ${series.step}, by ${by}`} />
    </div>
  );
}

function configure(props: ChartProps): Configuration {
  const { series, unit } = props;
  const label = new Intl.DateTimeFormat(
    undefined,
    series.step === "hour" ? { hour: "2-digit", minute: "2-digit" } : { month: "short", day: "numeric" },
  );
  const show = (amount: number | string): string =>
    unit === "dollars" ? `$${Number(Number(amount).toFixed(4))}` : compact(Number(amount));
  const ticks = { color: TEXT_COLOUR, maxTicksLimit: 6 };
  return {
    type: "bar",
    data: {
      labels: series.starts.map((start) => label.format(Date.parse(start))),
      datasets: [...bars(props), ...budgetLines(props)],
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      plugins: {
        legend: { position: "bottom", labels: { color: TEXT_COLOUR, boxWidth: 12 } },
        tooltip: {
          filter: (item) => Boolean(item.raw),
          callbacks: { label: (item) => `${item.dataset.label}: ${show(Number(item.raw))}` },
        },
      },
      scales: {
        x: { stacked: true, grid: { display: false }, ticks: { ...ticks, maxRotation: 0 } },
        y: {
          stacked: true,
          beginAtZero: true,
          grid: { color: GRID_COLOUR },
          ticks: { ...ticks, callback: show },
        },
      },
    },
  };
}

function measure(amount: Amount, unit: ChartProps["unit"]): number {
  return unit === "dollars" ? amount.usdTicks / TICKS_PER_DOLLAR : amount.tokens;
}

function sum(amounts: number[]): number {
  return amounts.reduce((total, amount) => total + amount, 0);
}

/** The dearest have a colour each, and the others share one. */
function bars({ series, by, unit }: ChartProps): Dataset[] {
  const byName = new Map<string, number[]>();
  for (const cell of series.cells) {
    const amounts = byName.get(cell[by]) ?? series.starts.map(() => 0);
    amounts[cell.step] = (amounts[cell.step] ?? 0) + measure(cell, unit);
    byName.set(cell[by], amounts);
  }
  const spenders = [...byName].filter(([, amounts]) => sum(amounts) > 0);
  spenders.sort(([, one], [, other]) => sum(other) - sum(one));

  const bar = (name: string, data: number[], colour = OTHERS_COLOUR): Dataset => ({
    label: clip(name, 30),
    data,
    backgroundColor: colour,
    maxBarThickness: 40,
    order: 1,
  });
  const datasets = spenders
    .slice(0, COLOURS.length)
    .map(([name, amounts], rank) => bar(name, amounts, COLOURS[rank]));
  const others = spenders.slice(COLOURS.length);
  if (others.length > 0) {
    const together = series.starts.map((_, step) => sum(others.map(([, amounts]) => amounts[step] ?? 0)));
    datasets.push(bar("others", together));
  }
  return datasets;
}

/** Days are held against the day's budget. With hours, today's running sum is. */
function budgetLines({ series, unit, today }: ChartProps): Dataset[] {
  const limit = unit === "dollars" ? today.maxUsdTicks : today.maxTokens;
  if (limit === null) return [];
  const level = measure({ usdTicks: limit, tokens: limit }, unit);
  const line = { type: "line", pointRadius: 0, borderWidth: 1.5, backgroundColor: "transparent" } as const;
  const budget: Dataset = {
    ...line,
    label: "a day’s budget",
    data: series.starts.map(() => level),
    borderColor: LIMIT_COLOUR,
    borderDash: [5, 4],
    stack: "budget",
  };
  if (series.step === "day") return [budget];
  const soFar: Dataset = {
    ...line,
    label: "today so far",
    data: runningSum(series, today, unit),
    borderColor: TEXT_COLOUR,
    stack: "today",
  };
  return [budget, soFar];
}

/** It is counted back from what today has spent, since the period may start after midnight. */
function runningSum(series: Series, today: Allowance, unit: ChartProps["unit"]): (number | null)[] {
  const midnight = new Date().setHours(0, 0, 0, 0);
  return series.starts.map((start, step) => {
    if (Date.parse(start) < midnight) return null;
    const later = series.cells.filter((cell) => cell.step > step);
    return Math.max(0, measure(today.spent, unit) - sum(later.map((cell) => measure(cell, unit))));
  });
}
