// Short messages about what just happened, and questions that must be answered first.

import { signal } from "@preact/signals";
import { causeOf, isAbort } from "../api/client";

export interface Notice {
  text: string;
  isFault: boolean;
}

export interface Question {
  title: string;
  text: string;
  /** What the button that agrees says. */
  action: string;
  answer: (isAgreed: boolean) => void;
}

export const notices = signal<readonly Notice[]>([]);
export const question = signal<Question | null>(null);

export function dismiss(notice: Notice): void {
  notices.value = notices.value.filter((it) => it !== notice);
}

export function tell(text: string, isFault = false): void {
  const notice = { text, isFault };
  notices.value = [
    ...notices
      .peek()
      .filter((it) => it.text !== text)
      .slice(-2),
    notice,
  ];
  setTimeout(() => dismiss(notice), isFault ? 12_000 : 4500);
}

/** Starts what the user asked for, and tells them if it fails. */
export function attempt(work: Promise<unknown>): void {
  work.catch((error: unknown) => {
    if (!isAbort(error)) tell(causeOf(error), true);
  });
}

export function confirm(title: string, text: string, action: string): Promise<boolean> {
  return new Promise((resolve) => {
    const answer = (isAgreed: boolean) => {
      question.value = null;
      resolve(isAgreed);
    };
    question.value = { title, text, action, answer };
  });
}
