import { answerCalls } from '../../support/worker.js';
import { unpackAll } from './arrow-codecs.js';

answerCalls({ unpackAll });
